import { availableParallelism } from 'node:os';
import { coevoChatActivities, coevoComputeActivities } from '../../activities/coevo.js';
import { changeRun } from '../../lib/coevo/run/changes.js';
import type { CoevoPlan } from '../../lib/coevo/run/plan.js';
import type { SearchProcess } from '../../lib/coevo/run/process.js';
import { termsOf } from '../../lib/coevo/run/records.js';
import { gpuArguments } from '../../lib/devices/gpu.js';
import { deviceSettings } from '../../lib/devices/settings.js';
import { Service, ServicePool } from '../../lib/process/service.js';
import type { Search } from '../searches.js';

/** What is the same for every problem. `script` is the file in the build that calls `serveSearch`. */
export function coevoSearch<Plan extends CoevoPlan>(
  script: string,
): Omit<Search<Plan>, 'notes' | 'progress' | 'result'> {
  return {
    needs: (run, state) => ({
      model: run.plan.llm?.kind === 'local' ? run.plan.llm.source : undefined,
      device: run.plan.llm?.kind === 'local' ? (state.device ?? deviceSettings.parse(run.plan.llm)) : undefined,
      endpoint: termsOf(run, state).server?.baseUrl,
    }),
    withCopies: (plan, { model }) =>
      model && plan.llm?.kind === 'local' ? { ...plan, llm: { ...plan.llm, source: model } } : plan,
    host(home, run, [gpu]) {
      const { search, llm } = run.plan;
      const cores = new ServicePool(
        Array.from(
          { length: Math.min(search.islands, availableParallelism()) },
          () => new Service<SearchProcess>(script),
        ),
      );
      // One process asks the model for all islands, so that they share its batches, or its limit on calls in flight.
      const model = new Service<SearchProcess>(script, gpuArguments(gpu));
      return {
        activities: {
          compute: coevoComputeActivities(home, cores),
          ...(llm && { chat: coevoChatActivities(home, model) }),
        },
        close: async () => void (await Promise.all([cores.close(), model.close()])),
      };
    },
    change: changeRun,
  };
}
