// CoEvo: a population of solutions and a knowledge library of ideas evolve together.
import { setCurrentDetails } from '@temporalio/workflow';
import type { CoevoChatActivities, CoevoComputeActivities, Outline } from '../activities/coevo.js';
import { activitiesOn } from './activities.js';
import { Generations, runIsland } from './children.js';
import type { GenerationInput, GenerationResult, IslandInput, RunInput, RunOutput } from './types.js';

export async function coevo(input: RunInput): Promise<RunOutput> {
  const { run, queues } = input;
  const { initialize, conclude } = activitiesOn<CoevoComputeActivities>(queues.compute);
  const generations = new Generations(input);

  // Start from the user's own solutions and knowledge library, if there are any.
  if (generations.finished === 0) await initialize({ run });
  while (generations.remain) await generations.runNext(coevoGeneration);
  // Pick the best solution, and score it on held-out data.
  await conclude({ run, generations: generations.finished });
  return generations.end();
}

export async function coevoGeneration(input: GenerationInput): Promise<GenerationResult> {
  const { run, generation, since, queues } = input;
  const { outline, updatePopulation } = activitiesOn<CoevoComputeActivities>(queues.compute);
  const { updateLibrary } = activitiesOn<CoevoChatActivities>(queues.chat);
  const { islands, steps } = await outline({ run });

  // Each island produces offspring. A failure waits for the other islands, whose replies in flight are paid for.
  const offspring = Array.from({ length: islands }, (_, island) => runIsland(coevoIsland, { ...input, island, steps }));
  await Promise.allSettled(offspring);
  await Promise.all(offspring);
  // Summarize the ideas that improved a score into the knowledge library.
  if (steps.updateLibrary) await updateLibrary({ run, generation });
  // Keep the top N solutions. The time is counted here, since any worker may close a generation.
  const countedUntil = Date.now();
  return { ...(await updatePopulation({ run, generation, seconds: (countedUntil - since) / 1000 })), countedUntil };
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
