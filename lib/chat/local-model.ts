// What a run records of a chat model on our own engine. Nothing here loads ONNX Runtime.
import type { OnProgress } from '../download.js';
import { parameterCount, tensorSpecs } from '../model/architecture.js';
import { Checkpoint } from '../model/checkpoint.js';
import type { ModelSource } from '../model/hub.js';
import { batchLimits, type BatchLimits } from '../model/memory.js';
import type { Sampling } from './sampling.js';
import type { ChatSettings } from './settings.js';

export interface LocalModel extends Sampling {
  source: ModelSource & { hash: string };
  limits: BatchLimits;
  /** The most tokens in a prompt with its reply. */
  context: number;
  maxTokens: number;
}

/** Memory is set aside for the longest prompt, and a processor would take minutes to read more than this. */
const MOST_CONTEXT = 4096;
/** Past this many parameters, float32 takes too long to read for each token. Replies in int8 depend more on their batch. */
const LARGEST_IN_FLOAT32 = 2e9;

/** Checks that the model fits this machine, and downloads it. */
export async function pinLocalModel(
  id: string,
  { temperature = 0.8, topP = 0.9, maxTokens }: Pick<ChatSettings, 'temperature' | 'topP' | 'maxTokens'>,
  onProgress?: OnProgress,
): Promise<LocalModel> {
  const checkpoint = await Checkpoint.open({ id }, onProgress);
  const { architecture } = checkpoint;
  const context = Math.min(MOST_CONTEXT, architecture.contextWindow);
  const wantsInt8 = parameterCount(tensorSpecs(architecture)) > LARGEST_IN_FLOAT32;
  const limits = batchLimits({ model: id, architecture, copies: 1, longest: context, wantsInt8 });
  await checkpoint.tensors();
  const source = { ...checkpoint.repository.source, hash: await checkpoint.hash() };
  return { source, limits, context, temperature, topP, maxTokens };
}
