// Each generation has its own numbered directions in weight space. Members and updates are both sums of them.
import type { Engine } from '../engine/engine.js';
import type { Factors, Offsets, Population } from '../engine/population.js';
import { floats, type DeviceTensor } from '../engine/runtime/tensor.js';
import { addProduct } from '../engine/updates.js';
import { isMatrix, tensorSpecs, type TensorSpec } from '../model/architecture.js';
import { drawsOf, type Draws, type Generator, type Offset } from './draws.js';
import type { EroSettings } from './settings.js';

/** The noise's standard deviation, by tensor. A tensor that is not listed does not evolve. */
export type Deviations = Record<string, number>;

/** Where the mean can move. */
export interface Space {
  /** The tensors that can change. */
  readonly specs: TensorSpec[];
  /** Adds an offset to the engine's weights, in place. */
  fold(generation: number, offset: Offset): Promise<void>;
}

export interface Noise extends Space {
  /** The members in order, in as few batches as the kind of noise allows. */
  populations(generation: number, offsets: Offset[]): Population[];
}

/** Gains, low-rank and dense noise. */
export class WeightSpaceNoise implements Noise {
  readonly specs: TensorSpec[];
  private readonly draws: Draws;

  constructor(
    private readonly engine: Engine,
    private readonly settings: Pick<EroSettings, 'seed' | 'noise' | 'rank'>,
    private readonly deviations: Deviations,
    generator: Generator = 'table',
  ) {
    this.specs = tensorSpecs(engine.architecture).filter(({ name }) => name in deviations);
    this.draws = drawsOf(generator, engine, settings.seed);
  }

  populations(generation: number, offsets: Offset[]): Population[] {
    const { specs } = this;
    if (this.settings.noise === 'dense') {
      return offsets.map((offset) => ({
        size: 1,
        noise: { kind: 'dense', specs, add: (spec, copy) => this.add(spec, copy, generation, offset) },
      }));
    }
    const draw = (members: number[]): Promise<Offsets> =>
      this.offsets(
        generation,
        members.map((member) => offsets[member][0]),
      );
    return [{ size: offsets.length, noise: { kind: 'weights', specs, draw } }];
  }

  fold(generation: number, offset: Offset): Promise<void> {
    return this.engine.weights.change(this.specs, (spec, tensor) => this.add(spec, tensor, generation, offset));
  }

  private async add(spec: TensorSpec, tensor: DeviceTensor, generation: number, offset: Offset): Promise<void> {
    const { draws, engine } = this;
    if (!isMatrix(spec) || this.settings.noise === 'dense') {
      return draws.add(generation, spec, scaled(offset, this.deviations[spec.name]), tensor);
    }
    for (let first = 0; first < offset.length; first += draws.directionsAtOnce) {
      const factors = await this.factors(spec, generation, offset.slice(first, first + draws.directionsAtOnce));
      await addProduct(engine.device, tensor, factors).finally(() =>
        engine.device.release(factors.left, factors.right),
      );
    }
  }

  /** `members` has each one's direction and sign. Mirrored members share their factors. */
  private async offsets(generation: number, members: Offset): Promise<Offsets> {
    const { rank } = this.settings;
    const directions = [...new Set(members.map(([direction]) => direction))];
    const mix = new Float32Array(members.length * directions.length * rank);
    members.forEach(([direction, sign], member) => {
      const start = (member * directions.length + directions.indexOf(direction)) * rank;
      mix.fill(sign, start, start + rank);
    });
    const offsets: Offsets = {
      vectors: new Map(),
      factors: new Map(),
      mix: floats(mix, [members.length, mix.length / members.length]),
    };
    const units: Offset = directions.map((direction) => [direction, 1]);
    for (const spec of this.specs) {
      const { name, shape } = spec;
      if (isMatrix(spec)) offsets.factors.set(name, await this.factors(spec, generation, units));
      else
        offsets.vectors.set(
          name,
          await this.draws.rows(generation, name, scaled(members, this.deviations[name]), 1, shape[0]),
        );
    }
    return offsets;
  }

  /** σ·ABᵀ/√r for each direction, so that an entry has the same deviation as under dense noise. */
  private async factors(
    { name, shape }: TensorSpec,
    generation: number,
    offset: Offset,
  ): Promise<Factors<DeviceTensor>> {
    const { rank } = this.settings;
    const [left, right] = [
      scaled(offset, this.deviations[name] / Math.sqrt(rank)),
      offset.map(([direction]): Offset[0] => [direction, 1]),
    ];
    return {
      left: await this.draws.rows(generation, `${name}:left`, left, rank, shape[0]),
      right: await this.draws.rows(generation, `${name}:right`, right, rank, shape[1]),
    };
  }
}

function scaled(offset: Offset, factor: number): Offset {
  return offset.map(([direction, coefficient]) => [direction, coefficient * factor]);
}
