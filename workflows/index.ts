import { CancellationScope, isCancellation, setCurrentDetails } from '@temporalio/workflow';
import type { RunActivities } from '../activities/run.js';
import { activitiesOn } from './activities.js';
import * as methods from './methods.js';
import type { RunInput, RunOutput } from './types.js';

export * from './methods.js';

/** The workflow of every run: its method's loop, and what follows a cancel from Skerry or from Temporal. */
export async function searchRun(input: RunInput): Promise<RunOutput> {
  const loop = methods[input.method as keyof typeof methods] as typeof searchRun;
  try {
    if (input.isCancelled) await CancellationScope.current().cancelRequested;
    return await loop(input);
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => windUp(loop, input));
    throw error;
  }
}

/** A loop that has no generation left only scores its best result. */
async function windUp(loop: typeof searchRun, input: RunInput): Promise<void> {
  const kept = await activitiesOn<RunActivities>(input.queues.compute).recordCancel({ run: input.run });
  if (kept > 0) await loop({ ...input, from: kept, generations: kept, last: undefined });
  setCurrentDetails(`Cancelled after generation ${kept}`);
}
