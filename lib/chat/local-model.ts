// What a run records of a chat model on our own engine. Nothing here loads ONNX Runtime.
import { recordOf, type Choice } from '../devices/choice.js';
import type { DeviceSettings } from '../devices/settings.js';
import { placeModel, type Demand } from '../engine/placement.js';
import { parameterCount, tensorSpecs } from '../model/architecture.js';
import { Checkpoint, type PinnedModel } from '../model/checkpoint.js';
import type { Watcher } from '../progress.js';
import type { Sampling } from './sampling.js';
import type { ChatSettings } from './settings.js';

export interface LocalModel extends Sampling, DeviceSettings {
  source: PinnedModel;
  /** The most tokens in a prompt with its reply. */
  context: number;
  maxTokens: number;
}

/** Memory is set aside for the longest prompt, and a processor would take minutes to read more than this. */
const MOST_CONTEXT = 4096;
/** Past this many parameters, float32 takes too long to read for each token. Replies in int8 depend more on their batch. */
const LARGEST_IN_FLOAT32 = 2e9;

/** Checks that the model fits its device, and downloads it. */
export async function pinLocalModel(
  id: string,
  { temperature = 0.8, topP = 0.9, maxTokens = MOST_CONTEXT }: Pick<ChatSettings, 'temperature' | 'topP' | 'maxTokens'>,
  choice: Choice,
  watcher: Watcher = {},
): Promise<LocalModel> {
  const checkpoint = await Checkpoint.open({ id }, watcher.onDownload);
  const demand = demandOf(checkpoint, choice.device !== 'cpu');
  const ready = await placeModel(choice, demand, watcher);
  await checkpoint.tensors();
  const source = await checkpoint.pin();
  return { source, ...recordOf(ready), context: demand.longest, temperature, topP, maxTokens };
}

export function demandOf({ id, architecture }: Checkpoint, isOnGpu: boolean): Demand {
  const rounds = isOnGpu || parameterCount(tensorSpecs(architecture)) > LARGEST_IN_FLOAT32 ? 'all' : undefined;
  return { model: id, architecture, longest: Math.min(MOST_CONTEXT, architecture.contextWindow), rounds };
}
