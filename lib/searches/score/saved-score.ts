// What `score` found, kept as a run with no generations, so that it can be listed, shown and compared.
import { parse } from 'node:path';
import { readList, storeList, type StoredList } from '../../store/list.js';
import { Run } from '../../store/run.js';
import type { Store } from '../../store/store.js';
import type { Example } from '../../tasks/example.js';
import type { Copies, Figures } from '../evolve/outcome.js';
import type { Judged } from '../../tasks/scores/scores.js';

export interface ScoreFigures extends Omit<Figures, 'score'> {
  /** Who was asked: a checkpoint, a hosted model, or the winner of a run. */
  model: string;
  mean: number;
  score: string;
  copies: Copies | null;
  /** For a run's winner: how many of the examples it trained or validated on, which makes `mean` a training figure. */
  seen: number | null;
  /** Absent where it was left to a server. */
  temperature?: number;
  /** These three are given with several replies to each example. A reply passes with `passScore` or more. */
  samples?: number;
  passScore?: number;
  passAtK?: Record<number, number>;
  /** On how the examples were read. */
  notes?: string[];
}

export interface ScoreResult extends ScoreFigures {
  /** The name that it is saved under. */
  run: string;
  kind: 'score';
  status: 'completed';
  /** An example's replies stand side by side. Of several, each has its number, from 1. */
  items: (Judged & { sample?: number })[];
}

/** The header holds it all, so that the run is either whole or absent. */
export interface ScorePlan {
  tasks: string[];
  settings: object;
  /** Equal for runs with the same score. Format 1 has none. */
  scoreId?: string;
  figures: ScoreFigures;
  /** One for each item. */
  examples: StoredList;
  items: StoredList;
}

export async function saveScore(
  store: Store,
  name: string | undefined,
  { examples, items, ...rest }: Omit<ScorePlan, 'examples' | 'items'> & { examples: Example[]; items: Judged[] },
): Promise<Run<ScorePlan>> {
  const plan = { ...rest, examples: await storeList(store, examples), items: await storeList(store, items) };
  const stem = plan.tasks.length === 1 ? `score-${parse(plan.tasks[0]).name}` : 'score';
  return Run.create(store, { name, stem }, { kind: 'score', generations: 0, plan });
}

export async function scoreResult({ name, plan, records }: Run<ScorePlan>): Promise<ScoreResult> {
  const items = await readList<Judged>(records.store, plan.items);
  return { run: name, kind: 'score', status: 'completed', ...plan.figures, items };
}
