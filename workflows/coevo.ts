// CoEvo: a population of solutions and a knowledge library of ideas evolve together.
import { setCurrentDetails } from '@temporalio/workflow';
import type { CoevoChatActivities, CoevoComputeActivities, Outline } from '../activities/coevo.js';
import { activitiesOn } from './activities.js';
import { generationId, Generations, runIsland } from './children.js';
import type { GenerationInput, IslandInput, RunInput, RunOutput } from './types.js';

export async function coevo(input: RunInput): Promise<RunOutput> {
  const { run, queues } = input;
  const { initialize, conclude } = activitiesOn<CoevoComputeActivities>(queues.compute);
  const generations = new Generations(input);

  // Start from the user's own solutions and knowledge library, if there are any.
  if (generations.finished === 0) await initialize({ run });
  // A failure waits for the other open generations, whose replies in flight are paid for.
  if (generations.remain) await search(input, generations).finally(() => generations.settle());
  // Pick the best solution, and score it on held-out data.
  await conclude({ run, generations: generations.finished });
  return generations.end();
}

async function search({ run, queues }: RunInput, generations: Generations): Promise<void> {
  const { outline } = activitiesOn<CoevoComputeActivities>(queues.compute);
  const { mayBegin, ...shape } = await outline({ run, finished: generations.finished });
  generations.allow(mayBegin);

  while (generations.remain) {
    const generation = generations.finished;
    const { updateLibrary } = activitiesOn<CoevoChatActivities>(queues.chat, generationId(generation));
    const { updatePopulation } = activitiesOn<CoevoComputeActivities>(queues.compute, generationId(generation));

    // Produce offspring. Not in the paper: with a lag, the next generations begin meanwhile.
    await generations.runOldest(coevoGeneration, shape);
    // Summarize the ideas that improved a score into the knowledge library, unless the replies came with them.
    if (shape.steps.summarise) await updateLibrary({ run, generation });
    // Keep the top N solutions. The time is counted here, since any worker may close a generation.
    await generations.finish(await updatePopulation({ run, generation, seconds: generations.lap() }));
  }
}

export async function coevoGeneration({
  islands,
  ...input
}: GenerationInput & Omit<Outline, 'mayBegin'>): Promise<void> {
  // A failure waits for the other islands, too.
  const offspring = Array.from({ length: islands }, (_, island) => runIsland(coevoIsland, { ...input, island }));
  await Promise.allSettled(offspring);
  await Promise.all(offspring);
}

export async function coevoIsland(input: IslandInput & Pick<Outline, 'steps'>): Promise<void> {
  const { run, generation, island, steps, queues } = input;
  const { propose } = activitiesOn<CoevoChatActivities>(queues.chat);
  const { refine } = activitiesOn<CoevoComputeActivities>(queues.compute);

  // Generate solutions by idea trees, from nothing or by crossover and mutation, and evaluate them.
  setCurrentDetails('Proposing');
  if (steps.propose) await propose({ run, generation, island });
  // Not in the paper: a numeric search improves the best of them.
  setCurrentDetails('Refining');
  if (steps.refine) await refine({ run, generation, island });
}
