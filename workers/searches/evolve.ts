import { eroComputeActivities, eroModelActivities } from '../../activities/ero.js';
import { deviceSettings } from '../../lib/devices/settings.js';
import { lookingAhead } from '../../lib/searches/evolve/work/look-ahead.js';
import { modelWork } from '../../lib/searches/evolve/work/model-work.js';
import type { EvolvePlan } from '../../lib/searches/evolve/plan.js';
import { isBuiltIn } from '../../lib/tasks/scores/scores.js';
import { evolveNotes, evolveProgress, evolveResult } from '../../lib/searches/evolve/status.js';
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
  change: async (_, state, { generations = state.generations }) => ({ generations }),
  notes: evolveNotes,
  progress: evolveProgress,
  result: evolveResult,
};
