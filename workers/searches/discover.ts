import { availableParallelism } from 'node:os';
import { coevoChatActivities, coevoComputeActivities } from '../../activities/coevo.js';
import { changeRun } from '../../lib/discovery/changes.js';
import type { DiscoverPlan } from '../../lib/discovery/plan.js';
import { termsOf } from '../../lib/discovery/records.js';
import type { SearchProcess } from '../../lib/discovery/search-process.js';
import { discoverNotes, discoverProgress, discoverResult } from '../../lib/discovery/status.js';
import { Service, ServicePool } from '../../lib/service.js';
import type { Search } from '../searches.js';

export const discover: Search<DiscoverPlan> = {
  needs: (run, state) => ({
    model: run.plan.llm?.kind === 'local' ? run.plan.llm.source : undefined,
    endpoint: termsOf(run, state).server?.baseUrl,
  }),
  withCopies: (plan, { model }) =>
    model && plan.llm?.kind === 'local' ? { ...plan, llm: { ...plan.llm, source: model } } : plan,
  host(home, run) {
    const { search, llm } = run.plan;
    const script = 'lib/discovery/search-process.js';
    const cores = new ServicePool<SearchProcess>(script, Math.min(search.islands, availableParallelism()));
    // One process asks the model for all islands, so that they share its batches, or its limit on calls in flight.
    const model = new Service<SearchProcess>(script);
    return {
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
