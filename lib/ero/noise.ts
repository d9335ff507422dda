// Each generation has its own numbered directions in weight space. Members and updates are both sums of them.
import { isMatrix, type TensorSpec } from '../model/architecture.js';
import { addProduct } from '../model/matrix-update.js';
import type { Directions, Factors, Population } from '../model/population.js';
import type { Weights } from '../model/weights.js';
import type { SeedPath } from '../random.js';
import { addGaussian } from './gaussian.js';
import type { EvolveSettings } from './settings.js';

/** `[direction, coefficient]` pairs. */
export type Offset = [number, number][];
/** The noise's standard deviation, by tensor. A tensor that is not listed does not evolve. */
export type Deviations = Record<string, number>;

/** Bounds the memory that an update's factors take, whatever the population. */
const DIRECTIONS_AT_ONCE = 32;

export class Noise {
  /** The tensors that evolve. */
  readonly specs: TensorSpec[];

  constructor(
    private readonly settings: Pick<EvolveSettings, 'seed' | 'noise' | 'rank'>,
    specs: TensorSpec[],
    private readonly deviations: Deviations,
  ) {
    this.specs = specs.filter(({ name }) => name in deviations);
  }

  /** The members `weights + offset` in order, in as few batches as the kind of noise allows. Dense members share `scratch`. */
  async *batches(
    weights: Weights,
    generation: number,
    offsets: Offset[],
    scratch: Weights,
  ): AsyncGenerator<Population> {
    if (this.settings.noise !== 'dense') {
      const numbers = [...new Set(offsets.flat().map(([direction]) => direction))];
      const members = offsets.map((offset) => numbers.map((number) => new Map(offset).get(number) ?? 0));
      const unit: Offset = numbers.map((number) => [number, 1]);
      yield { weights, members, directions: this.directions(generation, unit) };
      return;
    }
    for (const offset of offsets) {
      for (const [name, tensor] of weights) {
        if (scratch.has(name)) scratch.get(name)!.set(tensor);
        else scratch.set(name, tensor.slice());
        scratch.changed(name);
      }
      await this.fold(scratch, generation, offset);
      yield { weights: scratch, members: [[]] };
    }
  }

  /** Adds an offset to the weights, in place. */
  async fold(weights: Weights, generation: number, offset: Offset): Promise<void> {
    if (offset.length === 0) return;
    for (const spec of this.specs) {
      const { name, shape } = spec;
      const tensor = weights.get(name)!;
      weights.changed(name);
      if (isMatrix(spec) && this.settings.noise === 'low-rank') {
        for (let first = 0; first < offset.length; first += DIRECTIONS_AT_ONCE) {
          await addProduct(
            tensor,
            shape,
            this.factors(spec, generation, offset.slice(first, first + DIRECTIONS_AT_ONCE)),
          );
        }
      } else {
        for (const [direction, coefficient] of offset) {
          addGaussian(tensor, tensor, coefficient * this.deviations[name], this.stream(generation, direction, name));
        }
      }
    }
  }

  private directions(generation: number, offset: Offset): Directions {
    const directions: Directions = { rank: this.settings.rank, vectors: new Map(), factors: new Map() };
    for (const spec of this.specs) {
      const { name, shape } = spec;
      if (isMatrix(spec)) directions.factors.set(name, this.factors(spec, generation, offset));
      else directions.vectors.set(name, this.rows(shape[0], generation, offset, this.deviations[name], name));
    }
    return directions;
  }

  /** σ·ABᵀ/√r for each direction, so that an entry has the same deviation as under dense noise. */
  private factors({ name, shape }: TensorSpec, generation: number, offset: Offset): Factors {
    const { rank } = this.settings;
    const unit: Offset = offset.map(([direction]) => [direction, 1]);
    return {
      left: this.rows(rank * shape[0], generation, offset, this.deviations[name] / Math.sqrt(rank), `${name}:left`),
      right: this.rows(rank * shape[1], generation, unit, 1, `${name}:right`),
    };
  }

  /** [offset.length, size] */
  private rows(size: number, generation: number, offset: Offset, scale: number, name: string): Float32Array {
    const rows = new Float32Array(offset.length * size);
    offset.forEach(([direction, coefficient], index) => {
      const row = rows.subarray(index * size, (index + 1) * size);
      addGaussian(row, row, coefficient * scale, this.stream(generation, direction, name));
    });
    return rows;
  }

  private stream(generation: number, direction: number, name: string): SeedPath {
    return [this.settings.seed, 'noise', generation, direction, name];
  }
}
