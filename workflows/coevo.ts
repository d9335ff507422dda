// CoEvo: each island grows idea trees and refines them; then the shared library learns from the gains, and the best survive.
import type { CoevoChatActivities, CoevoComputeActivities } from '../activities/coevo.js';
import { activitiesOn } from './activities.js';
import type { Queues, Steps } from './types.js';

const chat = (queues: Queues): CoevoChatActivities => activitiesOn<CoevoChatActivities>(queues.chat);
const compute = (queues: Queues): CoevoComputeActivities => activitiesOn<CoevoComputeActivities>(queues.compute);

/** An island's units, in order. The settings may leave either out. */
const [PROPOSE, REFINE] = [0, 1];

export const coevo: Steps = {
  prepare: ({ run, queues }) => compute(queues).begin({ run }),

  async generation({ run, generation, since, queues }, runIsland) {
    const { islands, propose, refine, updateLibrary } = await compute(queues).outline({ run });
    const [first, last] = [propose ? PROPOSE : REFINE, refine ? REFINE : PROPOSE];
    const work = Array.from({ length: islands }, (_, island) => runIsland(island, last + 1, first));
    // One island's failure waits for the others, whose replies in flight are paid for.
    await Promise.allSettled(work);
    await Promise.all(work);
    if (updateLibrary) await chat(queues).updateLibrary({ run, generation });
    // Counted here, since any worker may close a generation.
    const countedUntil = Date.now();
    const result = await compute(queues).select({ run, generation, seconds: (countedUntil - since) / 1000 });
    return { ...result, countedUntil };
  },

  unit: ({ run, generation, island, queues }, unit) =>
    unit === PROPOSE
      ? chat(queues).propose({ run, generation, island })
      : compute(queues).refine({ run, generation, island }),

  finish: ({ run, queues }, generations) => compute(queues).conclude({ run, generations }),
};
