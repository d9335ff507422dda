// What users are told of a `discover` run, read from its records alone.
import { summaryAfter, type CoevoRun } from '../../coevo/run/records.js';
import { coevoProgress, coevoResult, type CoevoResult } from '../../coevo/run/status.js';
import { formatNumber } from '../../equations/syntax/notation.js';
import type { Discovery, Equation } from '../../equations/pick/result.js';
import type { RunProgress } from '../../progress.js';
import type { RunState, RunStatus } from '../../store/run.js';
import type { DiscoverPlan } from './plan.js';
import { LEADER_CHARACTERS, type DiscoverRun, type Leader } from './records.js';

export interface ReportedEquation extends Omit<Equation, 'tree' | 'curves'> {
  /** Its number on the front, from 1, for `predict` and `export`. */
  entry: number;
}

export interface DiscoverResult extends CoevoResult<Leader> {
  kind: 'discover';
  /** Simplest first. Empty until the run is complete, when `best` is its pick. */
  front: ReportedEquation[];
  best: ReportedEquation | null;
  /** False when nothing beats a constant by more than chance would. */
  relationFound: boolean | null;
  /** How the rows were used and the pick was made. */
  details: Omit<Discovery, 'front' | 'best' | 'pick' | 'source' | 'relationFound'> | null;
  settings: Pick<DiscoverPlan, 'seed' | 'search' | 'equations'>;
}

export function reported(equation: Equation, index: number): ReportedEquation {
  const rest: Omit<Equation, 'tree'> & Partial<Equation> = { ...equation };
  delete rest.tree;
  delete rest.curves;
  return { entry: index + 1, ...rest };
}

export async function discoverResult(run: DiscoverRun, state: RunState, status: RunStatus): Promise<DiscoverResult> {
  const shared = await coevoResult<Leader>(run, state, status);
  const outcome = state.isComplete ? await run.outcome(state.finished).read<Discovery>('result') : undefined;
  return {
    kind: 'discover',
    ...shared,
    ...(outcome ? findingsOf(outcome) : { front: [], best: null, relationFound: null, details: null }),
    // With no valid equation to judge, nothing is known of a relation.
    ...(!shared.generations.at(-1) && { relationFound: null }),
    settings: { seed: run.plan.seed, search: run.plan.search, equations: run.plan.equations },
  };
}

function findingsOf(discovery: Discovery): Pick<DiscoverResult, 'front' | 'best' | 'relationFound' | 'details'> {
  const { front, best, pick, relationFound, ...details } = discovery;
  delete details.source;
  return { front: front.map(reported), best: reported(best, pick), relationFound, details };
}

export async function discoverProgress(run: CoevoRun, state: RunState): Promise<RunProgress> {
  const progress = await coevoProgress<Leader>(
    run,
    state,
    'fitting the front, and making the pick',
    ({ nmse, complexity }) => `training NMSE ${formatNumber(nmse, 3)} at size ${complexity}`,
  );
  const last = await summaryAfter<Leader>(run, state.finished);
  return { ...progress, leader: last?.leader?.expression.slice(0, LEADER_CHARACTERS) };
}
