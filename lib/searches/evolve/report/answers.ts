// The recorded replies of `evolve` and `score` runs, by task.
import { mapFiles } from '../../../promises.js';
import type { Example } from '../../../tasks/example.js';
import { copies, type Copies } from '../outcome.js';
import type { EvolvePlan } from '../plan.js';
import { summaryOf } from '../records.js';
import type { Judged } from '../../../tasks/scores/scores.js';
import type { EvolveResult } from '../status.js';
import { readList, type StoredList } from '../../../store/list.js';
import { numbered, type Records } from '../../../store/records.js';
import type { Store } from '../../../store/store.js';
import { groupBy } from '../../../report/parts/lists.js';
import type { Subject } from '../../../report/parts/page.js';

export type Evolution = Subject<EvolvePlan, EvolveResult>;

/** The replies of the base and of the best model to one list of examples, in its order. */
export interface Answers {
  examples: StoredList;
  base: Judged[];
  best: Judged[];
}

/** Until a run has its result, `train` holds the replies of the best so far, and nothing is held out. */
export async function answersOf({ run, result }: Evolution): Promise<{ train?: Answers; heldOut?: Answers }> {
  if (!result.winner) return {};
  const finished = result.generations.length;
  const base = run.records.at('base');
  let best = base;
  if (result.winner.kind !== 'base' && result.comparison) best = run.outcome(finished);
  else if (result.winner.kind !== 'base') {
    const { generation, kind } = (await summaryOf(run, finished - 1)).champion;
    best = run.generation(generation).at(kind);
  }
  const on = async (split: 'validation' | 'heldOut'): Promise<Answers> => {
    const examples = run.plan.examples[split];
    const read = (records: Records): Promise<Judged[]> => repliesIn(records.at(split), examples, run.plan);
    return { examples, base: await read(base), best: await read(best) };
  };
  return { train: await on('validation'), heldOut: result.comparison?.heldOut ? await on('heldOut') : undefined };
}

async function repliesIn(records: Records, { length }: StoredList, { unitSizes }: EvolvePlan): Promise<Judged[]> {
  const firsts = Array.from({ length: Math.ceil(length / unitSizes.replies) }, (_, page) => page * unitSizes.replies);
  return (await mapFiles(firsts, (first) => records.read<Judged[]>(numbered(first)))).flat();
}

/** An id is an ARC task with its pair, or a file with its line. */
export function taskOf({ id }: { id: string }): string {
  return id.replace(/\/(train|test)\/\d+$|:\d+$/, '');
}

/** For each task, the indices of its items that have one of `scores`. */
export function byTask(items: Judged[], scores: (number | undefined)[]): Map<string, number[]> {
  return groupBy(
    [...items.keys()].filter((index) => scores[index] !== undefined),
    (index) => taskOf(items[index]),
  );
}

/** Empty unless the examples are ARC's. */
export async function copiesByTask(store: Store, examples: StoredList): Promise<Map<string, Copies>> {
  const [first] = await readList<Example>(store, examples, [0]);
  const all = first.arc ? await readList<Example>(store, examples) : [];
  return new Map([...groupBy(all, taskOf)].map(([task, pairs]) => [task, copies(pairs)!]));
}

export function bestLabel({ comparison }: EvolveResult): string {
  return comparison ? 'Evolved' : 'Best so far';
}

export function scoreTitle(score: string): string {
  return score === 'exact' ? 'exact match' : score === 'levenshtein' ? 'Levenshtein score' : `score by ${score}`;
}
