// A run starts a child for each generation, which starts a child for each island. Their ids read run/generation/island.
import {
  CancellationScope,
  continueAsNew,
  executeChild,
  isCancellation,
  setCurrentDetails,
  workflowInfo,
} from '@temporalio/workflow';
import type { RunActivities } from '../activities/run.js';
import { activitiesOn } from './activities.js';
import { coevo } from './coevo.js';
import { ero } from './ero.js';
import type { GenerationInput, GenerationResult, IslandInput, RunInput, RunRef, Steps } from './types.js';
import { detailsOf, progressOf, standingOf, summaryOf } from './words.js';

const STEPS: Record<RunRef['kind'], Steps> = { evolve: ero, discover: coevo, improve: coevo };

/** Far below Temporal's limit of 51,200, so that a new worker replays a history in a moment. */
const HISTORY_EVENTS = 500;
/** A cancel would not reach the new history, so a cancelled workflow stays in its old one. */
const isHistoryLong = (): boolean =>
  workflowInfo().historyLength > HISTORY_EVENTS && !CancellationScope.current().consideredCancelled;

/** A cancel, from Skerry or from Temporal, scores the best result so far and then closes the workflow as cancelled. */
export async function searchRun({ isCancelled, ...input }: RunInput): Promise<object> {
  try {
    if (isCancelled) await CancellationScope.current().cancelRequested;
    return await search(input);
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => windUp(input));
    throw error;
  }
}

async function windUp({ run, kind, queues }: RunRef): Promise<void> {
  const generations = await activitiesOn<RunActivities>(queues.compute).recordCancel({ run });
  setCurrentDetails(`Cancelled after generation ${generations}`);
  if (generations > 0) await STEPS[kind].finish({ run, kind, queues }, generations);
}

/** Gives its last details too, since the UI can get current ones only from a worker. */
async function search({ from, generations, last, ...ref }: RunInput): Promise<object> {
  const steps = STEPS[ref.kind];
  const began = Date.now();
  setCurrentDetails('Preparing');
  if (from === 0) await steps.prepare(ref);
  let generation = from;
  while (generation < generations) {
    const title = `Generation ${progressOf(generation + 1, generations)}`;
    setCurrentDetails(detailsOf(title, last));
    last = await executeChild(searchGeneration, {
      workflowId: `${ref.run}/generation-${generation + 1}`,
      args: [{ ...ref, generation, since: last?.countedUntil ?? began }],
      staticSummary: summaryOf(title, last),
      staticDetails: detailsOf(title, last),
    });
    generation++;
    if (last.stop !== undefined) break;
    if (isHistoryLong()) return continueAsNew<typeof searchRun>({ ...ref, from: generation, generations, last });
  }
  setCurrentDetails(detailsOf(`Scoring the result of generation ${generation}`, last));
  await steps.finish(ref, generation);
  setCurrentDetails(detailsOf(`Ended after generation ${generation}`, last));
  return { generations: generation, best: last && standingOf(last), leader: last?.leader, stop: last?.stop };
}

export function searchGeneration(input: GenerationInput): Promise<GenerationResult> {
  return STEPS[input.kind].generation(input, (island, units, from = 0) =>
    executeChild(searchIsland, {
      workflowId: `${workflowInfo().workflowId}/island-${island + 1}`,
      args: [{ ...input, island, from, units }],
      staticSummary: `Island ${island + 1} of generation ${input.generation + 1}`,
    }),
  );
}

export async function searchIsland(input: IslandInput): Promise<void> {
  for (let unit = input.from; unit < input.units; unit++) {
    if (isHistoryLong()) return continueAsNew<typeof searchIsland>({ ...input, from: unit });
    setCurrentDetails(`Unit ${unit + 1} of ${input.units}`);
    await STEPS[input.kind].unit(input, unit);
  }
}
