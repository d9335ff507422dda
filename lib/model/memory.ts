// How much memory the engine needs, and how large a batch a budget allows.
import { totalmem } from 'node:os';
import { InputError } from '../errors.js';
import { parameterCount, type Architecture } from './architecture.js';
import { KeyValueCache } from './key-value-cache.js';

const GB = 1e9;
/** Node, ONNX Runtime and a tokenizer, before any weights. */
const OVERHEAD = 0.4 * GB;
/** Matrix products are at full speed by this many rows. */
const FULL_STEP = 512;
const SMALLEST_STEP = 16;

export interface BatchLimits {
  /** The most tokens in one step. */
  stepTokens: number;
  /** The most tokens in the key-value cache. */
  cacheTokens: number;
}

export interface MemoryNeed {
  model: string;
  architecture: Architecture;
  /** Float32 copies of the weights that are held at once. */
  copies: number;
  /** Tokens in the longest prompt with its reply. */
  longest: number;
  /** In GB. By default, nine tenths of the machine's memory. */
  budget?: number;
}

/** Refuses a model that cannot fit. Depends on the machine's size but not on its load, so that runs repeat. */
export function batchLimits({ model, architecture, copies, longest, budget }: MemoryNeed): BatchLimits {
  const allowed = budget ? budget * GB : 0.9 * Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const weights = 4 * parameterCount(architecture) * copies;
  const cacheToken = KeyValueCache.bytesPerToken(architecture);
  const { vocabulary, intermediate, heads } = architecture;
  const stepToken = 4 * (3 * vocabulary + 4 * intermediate + 4 * heads * longest) + 2 * cacheToken;
  const least = longest * cacheToken + SMALLEST_STEP * stepToken;
  const spare = allowed - OVERHEAD - weights - least;
  if (spare < 0) {
    const gb = (bytes: number): string => `${(bytes / GB).toFixed(1)} GB`;
    throw new InputError(
      `${model} needs ${gb(allowed - spare)} of memory: ${gb(weights)} for ` +
        `${copies === 1 ? 'its' : `${copies} copies of its`} weights in float32, and ${gb(OVERHEAD + least)} to run. ` +
        (budget
          ? `The budget is ${gb(allowed)}. Raise --memory, or take a smaller model.`
          : `This machine allows ${gb(allowed)}. Take a smaller model or a larger machine.`),
    );
  }
  // Without a budget, leave the machine what larger batches would not repay.
  const half = (budget ? spare : Math.min(spare, Math.max(1.5 * GB, weights / 2))) / 2;
  return {
    stepTokens: Math.min(FULL_STEP, SMALLEST_STEP + Math.floor(half / stepToken)),
    cacheTokens: longest + Math.floor(half / cacheToken),
  };
}
