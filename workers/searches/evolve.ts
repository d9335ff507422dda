import { eroComputeActivities, eroModelActivities } from '../../activities/ero.js';
import { deviceSettings } from '../../lib/devices/settings.js';
import { lookingAhead } from '../../lib/ero/look-ahead.js';
import { modelWork } from '../../lib/ero/model-work.js';
import type { EvolvePlan } from '../../lib/ero/plan.js';
import { isBuiltIn } from '../../lib/ero/scores.js';
import { evolveNotes, evolveProgress, evolveResult } from '../../lib/ero/status.js';
import { InputError } from '../../lib/errors.js';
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
  sharesGpus: true,
  host(home, run, gpus) {
    const direct = modelWork(home, run, gpus);
    const work = home.store.location === undefined ? lookingAhead(direct, run) : direct;
    return {
      activities: { compute: eroComputeActivities(home), model: eroModelActivities(work) },
      // The first activity meets, and reports, any failure of this.
      warmUp: () => void work.prepare().catch(() => undefined),
      close: work.close,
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
