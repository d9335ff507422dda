// What the runtime needs of each kind of search.
import type { Resumable } from '../lib/coevo/run/settings.js';
import type { Gpu } from '../lib/devices/gpu.js';
import type { DeviceSettings } from '../lib/devices/settings.js';
import type { DiscoverResult } from '../lib/searches/discover/status.js';
import type { ScoreResult } from '../lib/searches/score/saved-score.js';
import type { EvolveResult } from '../lib/searches/evolve/status.js';
import type { ScoreLocation } from '../lib/tasks/scores/user-score.js';
import { PermanentError } from '../lib/errors.js';
import type { Home } from '../lib/home.js';
import type { ModelSource } from '../lib/model/hub.js';
import type { ImproveResult } from '../lib/searches/improve/status.js';
import type { RunProgress } from '../lib/progress.js';
import type { Run, RunEvent, RunKind, RunState, RunStatus } from '../lib/store/run.js';
import type { Queues } from '../workflows/types.js';
import { discover } from './searches/discover.js';
import { evolve } from './searches/evolve.js';
import { improve } from './searches/improve.js';
import { score } from './searches/score.js';

export type RunResult = EvolveResult | DiscoverResult | ImproveResult | ScoreResult;
/** The settings that were given to `resume`. */
export type Changes = Resumable;

/** What a worker must have, or have been told that it may do, to serve a run. The run's queues are named by these. */
export interface Needs {
  /** The checkpoint that runs on our engine. Chat work then goes to its queue too. */
  model?: ModelSource & { hash: string };
  /** What that checkpoint runs on. */
  device?: DeviceSettings;
  /** The user's own score, which model work runs. */
  score?: ScoreLocation;
  /** The chat server's address. */
  endpoint?: string;
  /** Whether compute and chat work run code that lies in the store, such as an evaluator. */
  runsCode?: boolean;
  /** What that code is given of the worker's machine, as flags. */
  grants?: string[];
}

/**
 * One run's activities, with the processes behind them. Every activity takes an object with `run`.
 * Making a host starts no process, since a cluster's worker may use only one group of its activities.
 */
export interface Host {
  activities: Partial<Record<keyof Queues, object>>;
  /** For a local run: begins slow loading while Temporal starts. */
  warmUp?(): void;
  close(): Promise<void>;
}

export interface Search<Plan> {
  needs(run: Run<Plan>, event: RunEvent): Needs;
  /** The plan with a worker's own copies of the model and score that `needs` names, which may lie elsewhere there. */
  withCopies(plan: Plan, copies: Pick<Needs, 'model' | 'score'>): Plan;
  /** Whether its host puts several GPUs to work. Otherwise it is given one. */
  sharesGpus?: boolean;
  /** With no `gpus`, the run's checkpoint runs on the processor. */
  host(home: Home, run: Run<Plan>, gpus: Gpu[]): Host;
  /** What to record of the changes. Refuses those that cannot apply. */
  change(run: Run<Plan>, state: RunState, changes: Changes): Promise<Partial<RunEvent>>;
  notes(run: Run<Plan>): Promise<string[]>;
  progress(run: Run<Plan>, state: RunState): Promise<RunProgress>;
  result(run: Run<Plan>, state: RunState, status: RunStatus): Promise<RunResult>;
}

const SEARCHES: Record<RunKind, Search<unknown>> = { evolve, discover, improve, score };

export function searchOf(run: Run): Search<unknown> {
  const { kind } = run.header;
  if (kind in SEARCHES) return SEARCHES[kind];
  throw new PermanentError(`${run.name} is a run of ${kind}, from a newer Skerry. Upgrade to open it.`);
}
