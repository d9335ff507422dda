// A run starts a child for each generation, which starts a child for each island. Their ids read run/generation/island.
import { continueAsNew, executeChild, workflowInfo } from '@temporalio/workflow';
import { coevo } from './coevo.js';
import { ero } from './ero.js';
import type { GenerationInput, GenerationResult, IslandInput, RunInput, RunRef, Steps } from './types.js';

const STEPS: Record<RunRef['kind'], Steps> = { evolve: ero, discover: coevo };

/** Far below Temporal's limit of 51,200, so that a new worker replays a history in a moment. */
const HISTORY_EVENTS = 500;
const isHistoryLong = (): boolean => workflowInfo().historyLength > HISTORY_EVENTS;

export async function searchRun({ from, generations, ...ref }: RunInput): Promise<void> {
  const steps = STEPS[ref.kind];
  if (from === 0) await steps.prepare(ref);
  let generation = from;
  while (generation < generations) {
    const { stop } = await executeChild(searchGeneration, {
      workflowId: `${ref.run}/generation-${generation + 1}`,
      args: [{ ...ref, generation }],
    });
    generation++;
    if (stop !== undefined) break;
    if (isHistoryLong()) return continueAsNew<typeof searchRun>({ ...ref, from: generation, generations });
  }
  await steps.finish(ref, generation);
}

export function searchGeneration(input: GenerationInput): Promise<GenerationResult> {
  return STEPS[input.kind].generation(input, (island, units, from = 0) =>
    executeChild(searchIsland, {
      workflowId: `${workflowInfo().workflowId}/island-${island + 1}`,
      args: [{ ...input, island, from, units }],
    }),
  );
}

export async function searchIsland(input: IslandInput): Promise<void> {
  for (let unit = input.from; unit < input.units; unit++) {
    if (isHistoryLong()) return continueAsNew<typeof searchIsland>({ ...input, from: unit });
    await STEPS[input.kind].unit(input, unit);
  }
}
