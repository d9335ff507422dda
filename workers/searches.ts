// What the runtime needs of each kind of search.
import { availableParallelism } from 'node:os';
import { coevoChatActivities, coevoComputeActivities } from '../activities/coevo.js';
import { eroComputeActivities, eroModelActivities } from '../activities/ero.js';
import { changeRun } from '../lib/discovery/changes.js';
import type { DiscoverPlan } from '../lib/discovery/plan.js';
import type { SearchProcess } from '../lib/discovery/search-process.js';
import type { Resumable } from '../lib/discovery/settings.js';
import { discoverNotes, discoverProgress, discoverResult, type DiscoverResult } from '../lib/discovery/status.js';
import type { ModelProcess } from '../lib/ero/model-process.js';
import type { EvolvePlan } from '../lib/ero/plan.js';
import { evolveNotes, evolveProgress, evolveResult, type EvolveResult } from '../lib/ero/status.js';
import { InputError } from '../lib/errors.js';
import type { Home } from '../lib/home.js';
import type { RunProgress } from '../lib/progress.js';
import { Service, ServicePool } from '../lib/service.js';
import { flagOf } from '../lib/settings.js';
import type { Run, RunEvent, RunKind, RunState, RunStatus } from '../lib/store/run.js';
import type { Queues } from '../workflows/types.js';

export type RunResult = EvolveResult | DiscoverResult;
/** The settings that were given to `resume`. */
export type Changes = Resumable;

/** A run's activities on this machine, with the processes behind them. */
export interface Host {
  queues: Queues;
  activities: Partial<Record<keyof Queues, object>>;
  close(): Promise<void>;
}

export interface Search<Plan> {
  host(home: Home, run: Run<Plan>): Host;
  /** What to record of the changes. Refuses those that cannot apply. */
  change(run: Run<Plan>, state: RunState, changes: Changes): Promise<Partial<RunEvent>>;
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
  async change(run, _, { generations, ...others }) {
    const [other] = Object.keys(others);
    if (other) throw new InputError(`${flagOf(other)} is for a discover run, and ${run.name} is none. Leave it out.`);
    return { generations };
  },
  notes: evolveNotes,
  progress: evolveProgress,
  result: evolveResult,
};

const discover: Search<DiscoverPlan> = {
  host(home, run) {
    const { search, llm } = run.plan;
    const script = 'lib/discovery/search-process.js';
    const cores = new ServicePool<SearchProcess>(script, Math.min(search.islands, availableParallelism()));
    // One process asks the model for all islands, so that they share its batches, or its limit on calls in flight.
    const model = new Service<SearchProcess>(script);
    return {
      queues: localQueues(run, llm?.kind === 'local' ? llm.source.hash : undefined),
      activities: {
        compute: coevoComputeActivities(home, cores),
        ...(llm && { chat: coevoChatActivities(home, model) }),
      },
      close: async () => void (await Promise.all([cores.close(), model.close()])),
    };
  },
  change: changeRun,
  notes: discoverNotes,
  progress: discoverProgress,
  result: discoverResult,
};

const SEARCHES: Record<RunKind, Search<unknown>> = { evolve, discover };

export function searchOf(run: Run): Search<unknown> {
  return SEARCHES[run.header.kind];
}

/** A local run has queues of its own, so that no command advances another's run. */
function localQueues({ header }: Run, modelHash?: string): Queues {
  const model = `model-${modelHash?.slice(0, 16) ?? 'none'}-${header.id}`;
  return { compute: `compute-${header.id}`, model, chat: modelHash ? model : `chat-${header.id}` };
}
