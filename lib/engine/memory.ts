// How a model is held on a device, and how large a batch the rest of the memory allows. Nothing here loads ONNX Runtime.
import { availableParallelism, totalmem } from 'node:os';
import { isMatrix, parameterCount, tensorSpecs, type Architecture, type TensorSpec } from '../model/architecture.js';
import { MAX_WIDENED_ELEMENTS } from './graph/products.js';
import { BACKENDS, type Provider } from './runtime/backends.js';
import type { WeightStorage } from './weights.js';

export const GB = 1e9;

export interface MemoryNeed {
  architecture: Architecture;
  /** Tokens in the longest prompt with its reply. */
  longest: number;
  /** The tensors that change, if any. */
  evolving?: TensorSpec[];
  /** Whether a member's weights are written out beside the mean's. */
  isDense?: boolean;
  /** Whether reduced precision is wanted: to rank members, or for all the work. */
  rounds?: 'members' | 'all';
  /** Whether the evolving tensors are only updated and read, and the model never runs. */
  isIdle?: boolean;
}

export interface MemoryBudget {
  provider: Provider;
  /** Absent where the device cannot tell. */
  bytes?: number;
  /** Whether the user chose that amount, so that all of it is meant to be used. */
  isGiven?: boolean;
}

/** The sizes of a step, of the cache and of the noise are for one stream. */
export interface BatchLimits extends WeightStorage {
  /** Whether there is room for the reduced precision that was wanted. */
  canRound: boolean;
  /** Whether there is room for a dense member in float32. */
  holdsMember: boolean;
  /** How many batches run side by side. */
  streams: number;
  longest: number;
  stepTokens: number;
  /** In float32. In half precision the same bytes hold twice as many. */
  cacheTokens: number;
  /** The most that a step's attention may take. */
  attentionBytes: number;
  /** The most rows of logits at once. */
  headRows: number;
  /** What is left for the factors of members' noise. */
  noiseBytes: number;
}

interface StorageOption extends Omit<WeightStorage, 'evolving'> {
  canRound: boolean;
  holdsMember: boolean;
  bytes: number;
}

interface DeviceSizes {
  /** The bytes that the runtime takes before any weights. */
  overhead: number;
  /** The tokens in a step at which matrix products reach full speed. */
  step: number;
  /** The bytes for batches, unless half the weights' size is more. Beyond it little is gained, but a card has no other use for its memory. */
  batches: number;
}

const SIZES: Record<Provider, DeviceSizes> = {
  cpu: { overhead: 0.4 * GB, step: 512, batches: 1.2 * GB },
  cuda: { overhead: 0.6 * GB, step: 4096, batches: Infinity },
  webgpu: { overhead: 0, step: 512, batches: 2 * GB },
};
/** A model is refused if not even a step of this many tokens fits. */
const MIN_STEP_TOKENS = 16;
/** Keeping the base saves an upload now and then, which is not worth batches smaller than this. */
const MIN_BYTES_BESIDE_BASE = 2 * GB;
/** A step is full with this many sequences, so the cache need not hold more. */
const MAX_SEQUENCES = 1024;
/** A small model's products are too short to share among threads, so each core takes a batch of its own. */
const MAX_BYTES_WITH_STREAMS = 3 * GB;
/** Node has four threads for calls into ONNX Runtime. */
const MAX_STREAMS = 4;
/** The rest of the machine's memory is left to the system and to Skerry's other processes. */
const MACHINE_SHARE = 0.9;
/** The size of a buffer that every WebGPU adapter can bind. */
const WEBGPU_BUFFER = 1 << 27;

/** It depends on the machine's size but not on its load, so that runs repeat. */
export function machineBudget(gigabytes?: number): MemoryBudget {
  const most = MACHINE_SHARE * Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return { provider: 'cpu', bytes: gigabytes ? gigabytes * GB : most, isGiven: gigabytes !== undefined };
}

/** The bytes with which the model would just run. */
export function minimumBytes(need: MemoryNeed, provider: Provider): { weights: number; running: number } {
  const weights = Math.min(...storageOptions(need, provider).map(({ bytes }) => bytes));
  const { cacheToken, stepToken, headRow } = costsOf(need);
  return {
    weights,
    running: SIZES[provider].overhead + need.longest * cacheToken + MIN_STEP_TOKENS * (stepToken + headRow),
  };
}

/** Undefined if the model does not fit. */
export function batchLimits(
  need: MemoryNeed,
  { provider, bytes: allowed = Infinity, isGiven }: MemoryBudget,
): BatchLimits | undefined {
  const { architecture, longest, evolving = [] } = need;
  const { running } = minimumBytes(need, provider);
  const fits = ({ bytes, keepsBase }: StorageOption): boolean =>
    bytes + running + (keepsBase ? MIN_BYTES_BESIDE_BASE : 0) <= allowed;
  const way = storageOptions(need, provider).find(fits);
  if (!way) return undefined;
  const { bytes, ...holding } = way;
  const { step, batches, overhead } = SIZES[provider];
  const spare = Math.min(allowed - bytes - running, isGiven ? Infinity : Math.max(batches, bytes / 2));
  const { cacheToken, stepToken, headRow } = costsOf(need);

  const isSmall = 4 * parameterCount(tensorSpecs(architecture)) <= MAX_BYTES_WITH_STREAMS;
  // A GPU runs one stream's step while the host prepares the other's.
  const wanted = { cpu: isSmall ? Math.min(MAX_STREAMS, availableParallelism()) : 1, cuda: 2, webgpu: 1 }[provider];
  // Each further stream needs as much as the first, and together they may take half of the spare memory.
  const streams = Math.min(wanted, 1 + Math.floor(spare / 2 / (running - overhead)));
  const own = (spare - (streams - 1) * (running - overhead)) / streams;
  // Activations, attention, logits and noise get a twelfth each. The KV cache takes the other two thirds.
  const share = own / 12;
  const stepTokens = Math.min(step, MIN_STEP_TOKENS + Math.floor(share / stepToken));
  const slots = longest + Math.floor((own - 4 * share) / cacheToken);
  const widest = 4 * Math.max(architecture.hidden, architecture.keyValueHeads * architecture.headSize);
  const buffer = provider === 'webgpu' ? WEBGPU_BUFFER : Infinity;
  return {
    ...holding,
    evolving,
    streams,
    longest,
    stepTokens,
    cacheTokens: Math.max(longest, Math.min(slots, MAX_SEQUENCES * longest, Math.floor(buffer / widest))),
    noiseBytes: share,
    attentionBytes: Math.min(buffer, share),
    headRows: Math.min(step / 4, MIN_STEP_TOKENS + Math.floor(Math.min(buffer, share) / headRow)),
  };
}

/** The elements of a step's scores, and of the keys and values that it gathers for each piece of a sequence. */
export function attentionWork(architecture: Architecture, rows: number, pieces: number, longest: number): number {
  const { heads, keyValueHeads, headSize } = architecture;
  return longest * (rows * heads + 2 * pieces * keyValueHeads * headSize);
}

function costsOf({ architecture, longest }: MemoryNeed): Record<'cacheToken' | 'stepToken' | 'headRow', number> {
  const { vocabulary, intermediate, hidden, heads, layers, keyValueHeads, headSize } = architecture;
  return {
    cacheToken: 4 * (2 * layers * keyValueHeads * headSize + hidden),
    stepToken: 4 * (4 * intermediate + 8 * hidden + 2 * heads * longest),
    headRow: 4 * 3 * vocabulary,
  };
}

/** Every way to store the weights on a device, fastest first. */
function storageOptions(
  { architecture, evolving = [], isDense, isIdle, rounds }: MemoryNeed,
  provider: Provider,
): StorageOption[] {
  const { reduced, memory, castsBfloat16 } = BACKENDS[provider];
  const specs = tensorSpecs(architecture);
  const [all, changing] = [parameterCount(specs), parameterCount(evolving)];
  const frozen = parameterCount(specs.filter(isMatrix)) - parameterCount(evolving.filter(isMatrix));
  const embedding = architecture.vocabulary * architecture.hidden;
  if (isIdle) return [{ canRound: false, holdsMember: false, halves: false, keepsBase: false, bytes: 4 * changing }];
  // A 16-bit matrix is widened in blocks while it is used in float32. An arena may hold twice what is asked of it.
  const widened = 2 * 6 * Math.min(embedding, MAX_WIDENED_ELEMENTS);
  const ways: StorageOption[] = [];
  // Each dense member would have to be rounded to int8, which costs more than it saves.
  for (const canRound of rounds && reduced && !(isDense && reduced === 'int8') ? [true, false] : [false]) {
    // A GPU ranks members in float16, so it uses the frozen 16-bit matrices as they are.
    for (const halves of architecture.isHalf ? (memory ? [true] : [false, true]) : [false]) {
      for (const keepsBase of memory && changing > 0 ? [true, false] : [false]) {
        const isOnlyInt8 = canRound && reduced === 'int8' && rounds === 'all';
        const exact = isOnlyInt8 ? 4 * embedding : 4 * all - (halves ? 2 * frozen - widened : 0);
        // A matrix that is not held in float32 passes through it on its way to int8.
        const copies = canRound
          ? reduced === 'int8'
            ? all + (halves ? 6 * embedding : 0)
            : 2 * (all - (halves ? frozen : 0))
          : 0;
        const base = keepsBase ? (architecture.isHalf && castsBfloat16 ? 2 : 4) * changing : 0;
        const way = { canRound, halves, keepsBase };
        const bytes = exact + copies + base;
        ways.push({ ...way, holdsMember: true, bytes: bytes + (isDense ? 4 * changing : 0) });
        // A member in half precision is made one matrix at a time, and the embedding is the largest.
        if (isDense && canRound) ways.push({ ...way, holdsMember: false, bytes: bytes + 6 * embedding });
      }
    }
  }
  return ways;
}
