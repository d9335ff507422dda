// A run starts a child for each generation, which starts a child for each island. Their ids read run/generation/island.
import { continueAsNew, executeChild, setCurrentDetails, workflowInfo } from '@temporalio/workflow';
import { coevo } from './coevo.js';
import { ero } from './ero.js';
import type { GenerationInput, GenerationResult, IslandInput, RunInput, RunRef, Steps } from './types.js';
import { detailsOf, progressOf, standingOf, summaryOf } from './words.js';

const STEPS: Record<RunRef['kind'], Steps> = { evolve: ero, discover: coevo, improve: coevo };

/** Far below Temporal's limit of 51,200, so that a new worker replays a history in a moment. */
const HISTORY_EVENTS = 500;
const isHistoryLong = (): boolean => workflowInfo().historyLength > HISTORY_EVENTS;

/** Gives its last details too, since the UI can get current ones only from a worker. */
export async function searchRun({ from, generations, last, ...ref }: RunInput): Promise<object> {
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
