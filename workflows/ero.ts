// ERO's Algorithm 1.
import type { EroModelActivities, EroComputeActivities } from '../activities/ero.js';
import { activitiesOn } from './activities.js';
import type { Queues, Steps } from './types.js';

const model = (queues: Queues): EroModelActivities => activitiesOn<EroModelActivities>(queues.model);
const compute = (queues: Queues): EroComputeActivities => activitiesOn<EroComputeActivities>(queues.compute);

export const ero: Steps = {
  prepare: ({ run, queues }) => model(queues).calibrate({ run }),

  async generation({ run, generation, queues }, runIsland) {
    const islands = await compute(queues).sample({ run, generation });
    await Promise.all(islands.map((units, island) => runIsland(island, units)));
    return model(queues).aggregate({ run, generation });
  },

  unit: ({ run, generation, island, queues }, unit) => model(queues).evaluate({ run, generation, island, unit }),

  finish: ({ run, queues }, generations) => model(queues).scoreWinner({ run, generations }),
};
