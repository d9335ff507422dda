// What users are told of a `discover` run, read from its records alone.
import { mostCallsPerGeneration } from '../coevo/caps.js';
import type { Totals } from '../coevo/state.js';
import { NO_USAGE } from '../coevo/usage.js';
import { formatNumber } from '../equations/notation.js';
import type { Discovery, Equation } from '../equations/result.js';
import type { RunProgress } from '../progress.js';
import { OPEN_ENDED, type RunState, type RunStatus } from '../store/run.js';
import type { Limits } from './limits.js';
import type { DiscoverPlan } from './plan.js';
import { summaryAfter, termsOf, type DiscoverRun, type Leader } from './records.js';
import { secondsOf } from './settings.js';

export interface ReportedEquation extends Omit<Equation, 'tree'> {
  /** Its number on the front, from 1, for `predict` and `export`. */
  entry: number;
}

export interface DiscoverResult {
  run: string;
  kind: 'discover';
  status: RunStatus;
  /** Simplest first. Empty until the run is complete, when `best` is its pick. */
  front: ReportedEquation[];
  best: ReportedEquation | null;
  /** False when nothing beats a constant by more than chance would. */
  relationFound: boolean | null;
  /** How the rows were used and the pick was made. */
  details: Omit<Discovery, 'front' | 'best' | 'pick' | 'relationFound'> | null;
  /** Why the run failed, or stopped early. */
  reason: string | null;
  /** The leader after each generation. Null while nothing is valid. */
  generations: (Leader | null)[];
  model: string | null;
  totals: Totals;
  /** In the library. */
  ideas: number;
  limits: Limits;
  settings: Pick<DiscoverPlan, 'seed' | 'search' | 'equations'>;
  notes: string[];
}

export function reported(equation: Equation, index: number): ReportedEquation {
  const rest: Omit<Equation, 'tree'> & Partial<Equation> = { ...equation };
  delete rest.tree;
  return { entry: index + 1, ...rest };
}

export async function discoverResult(run: DiscoverRun, state: RunState, status: RunStatus): Promise<DiscoverResult> {
  const generations: (Leader | null)[] = [];
  for (let count = 1; count <= state.finished; count++) generations.push((await summaryAfter(run, count))!.leader);
  const last = await summaryAfter(run, state.finished);
  const outcome = state.isComplete ? await run.outcome(state.finished).read<Discovery>('result') : undefined;
  return {
    run: run.name,
    kind: 'discover',
    status,
    ...(outcome ? findingsOf(outcome) : { front: [], best: null, relationFound: null, details: null }),
    // With no valid equation to judge, nothing is known of a relation.
    ...(!last?.leader && { relationFound: null }),
    reason: (status === 'failed' ? state.failure : state.stop) ?? null,
    generations,
    model: modelOf(run, state),
    totals: last?.totals ?? { ...NO_USAGE, proposals: 0, valid: 0, new: 0, refined: 0 },
    ideas: last?.ideas ?? run.plan.ideas.length,
    limits: termsOf(run, state).limits,
    settings: { seed: run.plan.seed, search: run.plan.search, equations: run.plan.equations },
    notes: run.plan.notes,
  };
}

function findingsOf(discovery: Discovery): Pick<DiscoverResult, 'front' | 'best' | 'relationFound' | 'details'> {
  const { front, best, pick, relationFound, ...details } = discovery;
  return { front: front.map(reported), best: reported(best, pick), relationFound, details };
}

function modelOf(run: DiscoverRun, state: RunState): string | null {
  const { llm } = run.plan;
  return llm?.kind === 'local' ? llm.source.id : (termsOf(run, state).server?.model ?? null);
}

export async function discoverProgress(run: DiscoverRun, state: RunState): Promise<RunProgress> {
  const { finished, generations, stop } = state;
  const { maxTime } = termsOf(run, state).limits;
  const { leader, totals, totalSeconds = 0 } = (await summaryAfter(run, finished)) ?? {};
  const best = [
    leader && `training NMSE ${formatNumber(leader.nmse, 3)} at size ${leader.complexity}`,
    totals?.calls && `${totals.valid} of ${totals.proposals} proposals valid`,
  ];
  return {
    run: run.name,
    stage: stop !== undefined || finished >= generations ? 'fitting the front, and making the pick' : undefined,
    done: finished,
    generations,
    time: maxTime === undefined ? undefined : { spent: totalSeconds, allowed: secondsOf(maxTime) },
    unit: 'calls',
    perGeneration: totals ? totals.calls / finished : 0,
    best: best.filter(Boolean).join(', '),
  };
}

export async function discoverNotes(run: DiscoverRun): Promise<string[]> {
  const state = await run.state();
  const { limits, server } = termsOf(run, state);
  const { generations, maxTime, patience, maxCalls, maxTotalTokens } = limits;
  const model = modelOf(run, state);
  const ends = [
    generations < OPEN_ENDED && `after generation ${generations}`,
    maxTime && `within ${maxTime}`,
    patience && `after ${patience} generations with no gain`,
  ];
  return [
    ...run.plan.notes,
    model
      ? `Model: ${model}, ${server ? `at ${server.baseUrl}` : 'on this machine'}. ` +
        `Cap: ${maxCalls} calls in all (--max-calls)${maxTotalTokens ? ` and ${maxTotalTokens} tokens` : ''}; ` +
        `a generation makes up to ${mostCallsPerGeneration(run.plan.search)}.`
      : 'No model is named, so the numeric search runs alone.',
    `The search stops ${ends.filter(Boolean).join(', ')}, or at an exact fit.`,
  ];
}
