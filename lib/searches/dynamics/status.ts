// What users are told of a system that was found or fitted, read from the records alone.
import { coevoResult, type CoevoResult } from '../../coevo/run/status.js';
import type { Findings, ReportedSystem, StoredSystem } from '../../equations/dynamics/result.js';
import type { Variable } from '../../equations/syntax/names.js';
import { InputError } from '../../errors.js';
import { sum } from '../../statistics.js';
import type { Run, RunState, RunStatus } from '../../store/run.js';
import type { Store } from '../../store/store.js';
import type { Leader } from '../discover/records.js';
import type { DynamicsPlan, FittedTable, Fitting, SystemFitPlan } from './plan.js';
import { conclude, type DynamicsRun } from './search.js';
import { columnsOf } from './table.js';

export interface SystemEntry extends ReportedSystem {
  /** Its number on the front, from 1, for `predict` and `export`. */
  entry: number;
}

export interface Layout {
  /** The states, then any columns that drive them, then the time. */
  columns: Variable[];
  /** The fitted rows. */
  rows: number;
}

export interface DynamicsResult extends CoevoResult<Leader>, Layout {
  kind: 'dynamics';
  /** Simplest first. Empty until the run is complete, when `best` is its pick. */
  front: SystemEntry[];
  best: SystemEntry | null;
  /** False when no system beats a random walk by more than chance would. */
  relationFound: boolean | null;
  settings: Pick<DynamicsPlan, 'seed' | 'search' | 'equations'>;
}

export interface SystemFit extends ReportedSystem, Layout {
  kind: 'dynamics-fit';
  /** Summed over the states, in whatever units they have. */
  rss: number;
  mse: number;
  nmse: number;
  /** The lines with a value that was set aside. */
  strays: number[];
  notes: string[];
}

export interface SavedSystemFit extends SystemFit {
  run: string;
  status: 'completed';
}

/** A run of either kind. */
export type SystemRun = Run<DynamicsPlan | SystemFitPlan>;

/** A run from before 0.5.0 lacks these fields, so its predictions have no intervals. */
export function upToDate(stored: StoredSystem): StoredSystem {
  const { chiSquare = null, groups = null, warnings = [], curves = [{ tree: stored.rates, spread: null }] } = stored;
  return { ...stored, chiSquare, groups, warnings, curves };
}

function reported(stored: StoredSystem): ReportedSystem {
  const rest: ReportedSystem & Partial<StoredSystem> = upToDate(stored);
  delete rest.rates;
  delete rest.curves;
  delete rest.restarts;
  delete rest.ranges;
  return rest;
}

export const entriesOf = (front: StoredSystem[]): SystemEntry[] =>
  front.map((stored, index) => ({ entry: index + 1, ...reported(stored) }));

const layoutOf = ({ table, kept }: Fitting | FittedTable): Layout => ({ columns: columnsOf(table), rows: sum(kept) });

export async function dynamicsResult(run: DynamicsRun, state: RunState, status: RunStatus): Promise<DynamicsResult> {
  const findings = state.isComplete ? await run.outcome(state.finished).read<Findings>('result') : undefined;
  const front = entriesOf(findings?.front ?? []);
  const { seed, search, equations } = run.plan;
  return {
    kind: 'dynamics',
    ...(await coevoResult<Leader>(run, state, status)),
    ...layoutOf(run.plan),
    front,
    best: findings ? front[findings.pick] : null,
    relationFound: findings?.relationFound ?? null,
    settings: { seed, search, equations },
  };
}

export function systemFitOf(plan: SystemFitPlan | FittedTable): SystemFit {
  const system = reported(plan.findings.front[0]);
  const layout = layoutOf(plan);
  const { mse, nmse } = system.train;
  const rss = mse * layout.rows * plan.states;
  return {
    kind: 'dynamics-fit',
    ...layout,
    ...system,
    rss,
    mse,
    nmse,
    strays: plan.strays ?? [],
    notes: plan.notes,
  };
}

export const savedFitOf = ({ name, plan }: Run<SystemFitPlan>): SavedSystemFit => ({
  run: name,
  status: 'completed',
  ...systemFitOf(plan),
});

export interface ChosenSystem {
  findings: Findings;
  system: StoredSystem;
  entry: number;
  generations: number;
}

/** A system of a run's front, by default the pick. A run that has not ended gives its front so far. */
export async function systemOf(store: Store, run: SystemRun, wanted?: number): Promise<ChosenSystem> {
  const { plan } = run;
  const generations = 'findings' in plan ? 0 : (await run.stateWithResult()).finished;
  const findings = 'findings' in plan ? plan.findings : await conclude(store, run as DynamicsRun, generations);
  const { front, pick } = findings;
  const entry = wanted ?? pick + 1;
  if (entry > front.length)
    throw new InputError(`--entry cannot be ${entry}: ${run.name} has entries 1 to ${front.length}.`);
  return { findings, system: upToDate(front[entry - 1]), entry, generations };
}
