import { eroComputeActivities, eroModelActivities } from '../../activities/ero.js';
import { lookingAhead, onDemand } from '../../lib/ero/look-ahead.js';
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
    const devices = gpus.length > 0 ? gpus : Array.from({ length: run.plan.limits.replicas ?? 1 }, () => undefined);
    const pool = new ServicePool(
      devices.map((gpu) => new Service<ModelProcess>('lib/ero/model-process.js', gpuArguments(gpu))),
    );
    const direct = onDemand(pool, home.address);
    const work = home.store.location === undefined ? lookingAhead(direct, run, devices.length) : direct;
    return {
      activities: { compute: eroComputeActivities(home), model: eroModelActivities(work) },
      // The first activity meets, and reports, any failure of this.
      warmUp: () => void work.prepare(run.name).catch(() => undefined),
      close: () => pool.close(),
    };
  },
  async change(run, _, { generations, ...others }) {
    const [other] = Object.keys(others);
    if (other)
      throw new InputError(
        `${flagOf(other)} is for a run of discover or improve, and ${run.name} is neither. Leave it out.`,
      );
    return { generations };
  },
  notes: evolveNotes,
  progress: evolveProgress,
  result: evolveResult,
};
