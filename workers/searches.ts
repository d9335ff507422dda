// What the runtime needs of each kind of search.
import { eroComputeActivities, eroModelActivities } from '../activities/ero.js';
import type { ModelProcess } from '../lib/ero/model-process.js';
import type { EvolvePlan } from '../lib/ero/plan.js';
import { evolveNotes, evolveProgress, evolveResult, type EvolveResult } from '../lib/ero/status.js';
import type { Home } from '../lib/home.js';
import type { RunProgress } from '../lib/progress.js';
import { Service } from '../lib/service.js';
import type { Run, RunKind, RunState, RunStatus } from '../lib/store/run.js';
import type { Queues } from '../workflows/types.js';

export type RunResult = EvolveResult;

/** A run's activities on this machine, with the processes behind them. */
export interface Host {
  queues: Queues;
  activities: Partial<Record<keyof Queues, object>>;
  close(): Promise<void>;
}

export interface Search<Plan> {
  host(home: Home, run: Run<Plan>): Host;
  notes(run: Run<Plan>): Promise<string[]>;
  progress(run: Run<Plan>, state: RunState): Promise<RunProgress>;
  result(run: Run<Plan>, state: RunState, status: RunStatus): Promise<RunResult>;
}

const evolve: Search<EvolvePlan> = {
  host(home, run) {
    const model = new Service<ModelProcess>('lib/ero/model-process.js');
    // The model loads while Temporal starts. The first activity meets, and reports, any failure of this.
    model.call('prepare', { home: home.folder, run: run.name }).catch(() => undefined);
    return {
      queues: localQueues(run, run.plan.model.hash),
      activities: { compute: eroComputeActivities(home), model: eroModelActivities(home, model) },
      close: () => model.close(),
    };
  },
  notes: evolveNotes,
  progress: evolveProgress,
  result: evolveResult,
};

const SEARCHES: Record<RunKind, Search<unknown>> = { evolve };

export function searchOf(run: Run): Search<unknown> {
  return SEARCHES[run.header.kind];
}

/** A local run has queues of its own, so that no command advances another's run. */
function localQueues({ header }: Run, modelHash: string): Queues {
  return { compute: `compute-${header.id}`, model: `model-${modelHash.slice(0, 16)}-${header.id}` };
}
