import { eroComputeActivities, eroModelActivities } from '../../activities/ero.js';
import type { ModelProcess } from '../../lib/ero/model-process.js';
import type { EvolvePlan } from '../../lib/ero/plan.js';
import { isBuiltIn } from '../../lib/ero/scores.js';
import { evolveNotes, evolveProgress, evolveResult } from '../../lib/ero/status.js';
import { InputError } from '../../lib/errors.js';
import { deviceSettings, gpuArguments } from '../../lib/model/gpu/device.js';
import { Service, ServicePool } from '../../lib/service.js';
import { flagOf } from '../../lib/settings.js';
import type { Search } from '../searches.js';

export const evolve: Search<EvolvePlan> = {
  needs: ({ plan: { model, score, settings } }, { device = deviceSettings.parse(settings) }) => ({
    model,
    device,
    score: isBuiltIn(score) ? undefined : score,
  }),
  withCopies: (plan, { model = plan.model, score }) => ({
    ...plan,
    model,
    score: score ? { ...score, timeout: plan.settings.scoreTimeout } : plan.score,
  }),
  host(home, run, gpus) {
    const [first, ...others] = gpus;
    const processes = [first, ...others].map(
      (gpu) => new Service<ModelProcess>('lib/ero/model-process.js', gpuArguments(gpu)),
    );
    const model = others.length > 0 ? new ServicePool(processes) : processes[0];
    return {
      activities: { compute: eroComputeActivities(home), model: eroModelActivities(home, model) },
      // The first activity meets, and reports, any failure of this.
      warmUp: () => void model.call('prepare', { ...home.address, run: run.name }).catch(() => undefined),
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
