// ERO's Algorithm 1, with the population spread over islands.
import { continueAsNew, setCurrentDetails } from '@temporalio/workflow';
import type { EroComputeActivities, EroModelActivities } from '../activities/ero.js';
import { activitiesOn } from './activities.js';
import { Generations, isHistoryLong, runIsland } from './children.js';
import type { GenerationInput, GenerationResult, IslandInput, RunInput, RunOutput } from './types.js';

export async function ero(input: RunInput): Promise<RunOutput> {
  const { run, queues } = input;
  const { calibrate, scoreWinner } = activitiesOn<EroModelActivities>(queues.model);
  const generations = new Generations(input);

  // Attain the layer-wise covariance from the base model.
  if (generations.finished === 0) await calibrate({ run });
  while (generations.remain) await generations.finish(await generations.runOldest(eroGeneration, {}));
  // Return the best individual ever found, scored on held-out examples.
  await scoreWinner({ run, generations: generations.finished });
  return generations.end();
}

export async function eroGeneration(input: GenerationInput): Promise<GenerationResult> {
  const { run, generation, queues } = input;
  const { sample } = activitiesOn<EroComputeActivities>(queues.compute);
  const { aggregate } = activitiesOn<EroModelActivities>(queues.model);

  // Sample λ individuals around the mean.
  const islands = await sample({ run, generation });
  // Evaluate their scores, each island its own.
  await Promise.all(islands.map((units, island) => runIsland(eroIsland, { ...input, island, from: 0, units })));
  // Select the elites, and update the mean.
  return aggregate({ run, generation });
}

/** An island evaluates its individuals in units, each of which is one batch for the engine. */
export async function eroIsland(input: IslandInput & { from: number; units: number }): Promise<void> {
  const { run, generation, island, from, units, queues } = input;
  const { evaluate } = activitiesOn<EroModelActivities>(queues.model);

  for (let unit = from; unit < units; unit++) {
    if (isHistoryLong()) return continueAsNew<typeof eroIsland>({ ...input, from: unit });
    setCurrentDetails(`Unit ${unit + 1} of ${units}`);
    await evaluate({ run, generation, island, unit });
  }
}
