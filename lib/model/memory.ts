// How much memory the engine needs, and how large a batch a budget allows.
import { totalmem } from 'node:os';
import { InputError } from '../errors.js';
import { isMatrix, parameterCount, tensorSpecs, type Architecture, type TensorSpec } from './architecture.js';

const GB = 1e9;
/** Node, ONNX Runtime and a tokenizer, before any weights. */
const OVERHEAD = 0.4 * GB;
/** Matrix products are at full speed by this many rows. */
const FULL_STEP = 512;
const SMALLEST_STEP = 16;
const BATCH_BYTES = 1.5 * GB;
/** A small model's products are too short to share among threads, so it runs faster as several processes. */
const LARGEST_REPLICATED = 3 * GB;

export interface BatchLimits {
  /** The most tokens in one step. */
  stepTokens: number;
  /** The most tokens in the key-value cache. */
  cacheTokens: number;
  /** Whether matrices that never change stay in their 16 bits, which is exact but slower. */
  halves?: boolean;
  /** Whether there is room for an int8 copy of the matrices. */
  int8?: boolean;
  /** How many processes, each with its own copy of all this, share the cores. */
  replicas?: number;
}

export interface MemoryNeed {
  model: string;
  architecture: Architecture;
  /** Float32 copies of the weights that are held at once. */
  copies: number;
  /** The tensors that change, if any. */
  evolving?: TensorSpec[];
  wantsInt8?: boolean;
  mostReplicas?: number;
  /** Each has a process with its own weights, and a float16 copy of them. */
  gpus?: number;
  /** Tokens in the longest prompt with its reply. */
  longest: number;
  /** In GB. By default, nine tenths of the machine's memory. */
  budget?: number;
}

/** Refuses a model that cannot fit. Depends on the machine's size but not on its load, so that runs repeat. */
export function batchLimits(need: MemoryNeed): BatchLimits {
  const { model, architecture, copies, longest, budget } = need;
  const allowed = budget ? budget * GB : 0.9 * Math.min(totalmem(), process.constrainedMemory() || Infinity);
  const { vocabulary, intermediate, heads, layers, keyValueHeads, headSize } = architecture;
  // A quarter more is for the work that members share.
  const cacheToken = 1.25 * 4 * 2 * layers * keyValueHeads * headSize;
  const stepToken = 4 * (3 * vocabulary + 4 * intermediate + 4 * heads * longest);
  const running = OVERHEAD + longest * cacheToken + SMALLEST_STEP * stepToken;
  const ways = waysToHold(need);
  const way = ways.find(({ bytes }) => bytes + running <= allowed);
  if (!way) {
    const { bytes } = ways.reduce((a, b) => (b.bytes < a.bytes ? b : a));
    const gb = (bytes: number): string => `${(bytes / GB).toFixed(1)} GB`;
    throw new InputError(
      `${model} needs ${gb(bytes + running)} of memory: ${gb(bytes)} for ` +
        `${copies === 1 ? 'its' : `${copies} copies of its`} weights, and ${gb(running)} to run. ` +
        (budget
          ? `The budget is ${gb(allowed)}. Raise --memory, or take a smaller model.`
          : `This machine allows ${gb(allowed)}. Take a smaller model or a larger machine.`) +
        ((need.gpus ?? 0) > 1 ? ' Each GPU needs its own weights: CUDA_VISIBLE_DEVICES can name fewer.' : '') +
        (architecture.isHalf && need.evolving?.some(isMatrix) ? ' With --noise gains it needs less.' : ''),
    );
  }
  const { bytes, ...form } = way;
  const fitting = bytes > LARGEST_REPLICATED ? 1 : Math.floor(allowed / 2 / (bytes + running + BATCH_BYTES));
  const replicas = Math.max(1, Math.min(fitting, need.mostReplicas ?? 1));
  const spare = allowed / replicas - bytes - running;
  // Without a budget, leave the machine what larger batches would not repay.
  const half = (budget ? spare : Math.min(spare, Math.max(BATCH_BYTES, bytes / 2))) / 2;
  return {
    stepTokens: Math.min(FULL_STEP, SMALLEST_STEP + Math.floor(half / stepToken)),
    cacheTokens: longest + Math.floor(half / cacheToken),
    ...form,
    replicas,
  };
}

/** The matrices that `halves` applies to. */
export function frozenMatrices(architecture: Architecture, evolving: TensorSpec[] = []): TensorSpec[] {
  const names = new Set(evolving.map(({ name }) => name));
  return tensorSpecs(architecture).filter((spec) => isMatrix(spec) && !names.has(spec.name));
}

/** Fastest first. */
function waysToHold(need: MemoryNeed): { bytes: number; halves: boolean; int8: boolean }[] {
  const { architecture, copies, evolving, wantsInt8, gpus = 0 } = need;
  const all = parameterCount(tensorSpecs(architecture));
  const frozen = parameterCount(frozenMatrices(architecture, evolving));
  const head = architecture.vocabulary * architecture.hidden;
  // A layer, and the head, is copied and then widened while it is used.
  const saved = 2 * frozen - 6 * (head + all / architecture.layers);
  const canHalve = architecture.isHalf && copies === 1 && saved > 0;
  return (wantsInt8 ? [true, false] : [false]).flatMap((int8) =>
    // A model that does not evolve runs on its int8 copy alone, so widening would gain it nothing.
    (canHalve ? (int8 && !evolving ? [true] : [false, true]) : [false]).map((halves) => ({
      bytes: (4 * all * copies - (halves ? saved : 0) + (int8 ? all : 0)) * (gpus || 1) + 2 * all * gpus,
      halves,
      int8,
    })),
  );
}
