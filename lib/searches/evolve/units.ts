// How a run's work is cut into units, and how often it is validated.
import type { DeviceName } from '../../devices/settings.js';
import type { BatchLimits, MemoryNeed } from '../../engine/memory.js';
import type { FitnessKind } from '../../ero/settings.js';
import { InputError } from '../../errors.js';
import { parameterCount, tensorSpecs } from '../../model/architecture.js';
import { sum } from '../../statistics.js';
import type { EvolveSettings } from './settings.js';

export interface Workload extends Pick<
  EvolveSettings,
  'noise' | 'population' | 'islands' | 'batch' | 'members' | 'rank'
> {
  fitness: FitnessKind;
  /** Whether an island's members must be one unit. */
  keepsGroups: boolean;
  /** Tokens in a usual prompt with its reply. */
  typical: number;
  demand: MemoryNeed;
  device: DeviceName;
  gpus: number;
  /** On each device that is known. */
  limits: BatchLimits[];
}

/** The most members, and the most replies of one model, in a unit of work. */
export interface UnitSizes {
  members: number;
  replies: number;
}

/** Parameters × tokens in a unit: some 15 s on two cores, which is the most that a crash can cost. */
const UNIT_WORK = 4e12;

interface Throughput {
  /** Roughly how many times as fast as the processor it is. A GPU needs large units to stay busy. */
  speed: number;
  /** The most noise directions of rank 1 in a batch. Each adds to the cost of every member. */
  directions: number;
  /** A step of this many rows takes no longer than a step of one. */
  freeRows: number;
}

const DEVICES: Record<DeviceName, Throughput> = {
  cpu: { speed: 1, directions: 32, freeRows: 1 },
  webgpu: { speed: 100, directions: 32, freeRows: 1 },
  cuda: { speed: 1000, directions: 384, freeRows: 256 },
};
/** Dense members run one at a time, so a larger unit would be no faster. */
const DENSE_MEMBERS = 8;
/** One model's replies in a unit: enough to fill a batch, and few enough for a small record. */
const UNIT_REPLIES = { min: 8, max: 256 };
/** A better model between two validations is missed, so they are never further apart than this. */
const MAX_VALIDATION_INTERVAL = 8;
/** A record is one string, of which Node allows 512 MB. A guided direction takes 4 characters for 3 numbers. */
const MAX_FACTORS = 360e6;

export function unitSizesOf(work: Workload): UnitSizes {
  const { noise, population, islands, batch, members, rank, typical, demand, device, gpus, limits } = work;
  const { speed, directions } = DEVICES[device];
  // The numbers in one direction of rank 1.
  const factors = sum(demand.evolving!.flatMap(({ shape }) => shape));
  if (noise === 'guided' && batch * factors > MAX_FACTORS) {
    throw new InputError(
      `On this model, guided noise takes a --batch of up to ${Math.floor(MAX_FACTORS / factors)}. Lower it.`,
    );
  }
  const room = Math.min(...limits.map(({ noiseBytes, streams }) => noiseBytes * streams));
  const batched = Math.max(
    1,
    Math.floor(Math.min(Math.max(DEVICES.cpu.directions, directions / rank), room / (4 * rank * factors))),
  );
  const most =
    noise === 'guided' || noise === 'sampled'
      ? Infinity
      : noise === 'dense'
        ? DENSE_MEMBERS
        : batched * (members === 'mirrored' ? 2 : 1);
  const prompts = Math.ceil((speed * UNIT_WORK) / parameterCount(tensorSpecs(demand.architecture)) / typical);
  // Every GPU gets a unit, and an island's units are of one size.
  const largest = Math.min(most, Math.ceil(prompts / batch), Math.ceil(population / (gpus || 1)));
  const island = Math.ceil(population / islands);
  return {
    members: work.keepsGroups ? island : Math.ceil(island / Math.ceil(island / largest)),
    replies: Math.min(UNIT_REPLIES.max, Math.max(UNIT_REPLIES.min, prompts)),
  };
}

/**
 * Validation should cost about an eighth of what the search does. That is two candidates' replies against the members',
 * which under guided noise on log-probability are only a few tokens each.
 */
export function validationInterval({ noise, fitness, population, batch, device }: Workload, examples: number): number {
  // A generation of sampled noise is a long step, which is worth a look.
  if (noise === 'sampled') return Math.min(MAX_VALIDATION_INTERVAL, Math.ceil((4 * examples) / (population * batch)));
  const cheapness = noise === 'guided' && fitness === 'log-probability' ? 4 : 1;
  return Math.min(
    MAX_VALIDATION_INTERVAL,
    Math.ceil((16 * cheapness * Math.max(examples, DEVICES[device].freeRows)) / (population * batch)),
  );
}
