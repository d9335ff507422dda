// Checks a model against the device that is to run it, before anything large is downloaded.
import { restrictGpus, prepareDevice, type Choice } from '../devices/choice.js';
import { labelOf, type Gpu } from '../devices/gpu.js';
import { InputError } from '../errors.js';
import { parameterCount, tensorSpecs } from '../model/architecture.js';
import type { Watcher } from '../progress.js';
import {
  batchLimits,
  GB,
  minimumBytes,
  machineBudget,
  type BatchLimits,
  type MemoryNeed,
  type MemoryBudget,
} from './memory.js';

export interface Demand extends MemoryNeed {
  model: string;
  /** --memory, in GB. */
  memory?: number;
  /** The bytes of a GPU that the run began with. It takes no more later, so that a resumed run batches alike. */
  gpuBytes?: number;
  /** Other settings that would need less, by their flags, best first. */
  alternatives?: [string, Partial<MemoryNeed>][];
}

/** The rest is for the driver, and for what an arena loses between its blocks. */
const USABLE_SHARE = 0.9;

/** Leaves out the GPUs that are too small, and refuses the model if that leaves none. The others are prepared. */
export async function placeModel(choice: Choice, demand: Demand, watcher: Watcher): Promise<Choice> {
  const small = choice.gpus.filter((gpu) => !batchLimits(demand, budgetOf(demand, gpu)));
  // Throws, with the figures of the largest.
  if (small.length > 0 && small.length === choice.gpus.length) limitsOn(demand, small.toSorted(byFreeMemory).at(-1));
  const obstacles = small.map((gpu) => ({ cause: `${labelOf(gpu)} has too little free memory`, remedy: '' }));
  const gpus = choice.gpus.filter((gpu) => !small.includes(gpu));
  const ready = await prepareDevice(small.length > 0 ? restrictGpus(choice, { gpus, obstacles }) : choice, watcher);
  if (ready.device === 'cpu') limitsOn(demand);
  return ready;
}

/** What the smallest of some GPUs can give, if they can tell. */
export function leastGpuBytes(gpus: Gpu[]): number | undefined {
  const least = Math.min(...gpus.map(({ free = Infinity }) => Math.floor(USABLE_SHARE * free)));
  return Number.isFinite(least) ? least : undefined;
}

/** On the processor, unless a GPU is given. Refuses a model that cannot fit, and says what would. */
export function limitsOn(demand: Demand, gpu?: Gpu): BatchLimits {
  const room = budgetOf(demand, gpu);
  const limits = batchLimits(demand, room);
  if (limits) return limits;

  const { model, architecture, alternatives = [] } = demand;
  const { weights, running } = minimumBytes(demand, room.provider);
  const gb = (bytes: number): string => `${(bytes / GB).toFixed(1)} GB`;
  const flag = gpu ? '--gpu-memory' : '--memory';
  const parameters = (parameterCount(tensorSpecs(architecture)) * (room.bytes! - running)) / weights;
  const fitting = [
    room.isGiven && `a higher ${flag}`,
    alternatives.find(([, need]) => batchLimits({ ...demand, ...need }, room))?.[0],
    parameters > 1e8
      ? `a model of up to about ${Math.floor(parameters / 1e8) / 10} billion parameters`
      : 'a smaller model',
    gpu && batchLimits(demand, budgetOf(demand)) && '--device cpu, which is far slower',
  ];
  throw new InputError(
    `${model} needs ${gb(weights + running)} of memory: ${gb(weights)} for its weights, and ${gb(running)} to run. ` +
      `${room.isGiven ? flag : gpu ? labelOf(gpu) : 'This machine'} allows ${gb(room.bytes!)}. ` +
      `What would fit: ${fitting.filter(Boolean).join('; or ')}.`,
  );
}

function budgetOf({ memory, gpuBytes }: Demand, gpu?: Gpu): MemoryBudget {
  if (!gpu) return machineBudget(memory);
  const { provider, free = Infinity } = gpu;
  if (gpu.memory && gpu.memory * GB <= free) return { provider, bytes: gpu.memory * GB, isGiven: true };
  return { provider, bytes: gpuBytes && gpu.free && gpuBytes <= free ? gpuBytes : leastGpuBytes([gpu]) };
}

function byFreeMemory(a: Gpu, b: Gpu): number {
  return (a.free ?? 0) - (b.free ?? 0);
}
