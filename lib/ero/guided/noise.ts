// Guided noise. A member is no change of weights: it adds random directions to some matrices' outputs, on reply tokens
// alone, so a prompt is read once for all members. What they find is then fitted into one direction in weight space,
// and a generation's update is a step along that.
import type { Engine } from '../../engine/engine.js';
import { firstKeys, keysOf, opposite } from '../../engine/normals.js';
import type { OutputNoise, Population } from '../../engine/population.js';
import { tensorSpecs, type TensorSpec } from '../../model/architecture.js';
import type { Offset } from '../draws.js';
import type { Deviations, Noise } from '../noise.js';
import type { EroPlan } from '../settings.js';
import { foldDirection, type Direction } from './direction.js';

export interface GuidedShape {
  seed: number;
  /** How many directions a member has for each prompt. Token t of a reply is in segment t mod this. */
  segments: number;
}

/** Bounds the rank of an update, and so the size of its record. */
const MAX_SEGMENTS = 128;

/** Log-probability scores each token, so each can try a direction of its own. A score of text judges the whole reply. */
export function segmentsOf({ fitness, settings }: EroPlan): number {
  return fitness === 'score' ? 1 : Math.ceil(MAX_SEGMENTS / settings.batch);
}

export class GuidedNoise implements Noise {
  readonly specs: TensorSpec[];

  constructor(
    private readonly engine: Engine,
    readonly shape: GuidedShape,
    readonly deviations: Deviations,
    /** Absent for a probe, which makes no update. */
    private readonly directionOf?: (generation: number) => Promise<Direction>,
  ) {
    this.specs = tensorSpecs(engine.architecture).filter(({ name }) => name in deviations);
  }

  /** A member with no offset is the mean. */
  populations(generation: number, offsets: Offset[]): Population[] {
    const keys = offsets.map((offset) => offset[0] && this.rowKeys(generation, offset[0]));
    const { segments } = this.shape;
    const noise: OutputNoise = {
      kind: 'outputs',
      matrices: new Map(
        this.specs.map((spec) => [
          spec.name,
          { deviation: this.deviations[spec.name], columns: this.columns(generation, spec) },
        ]),
      ),
      row: (member, request, token) => keys[member]?.(request * segments + (token % segments)),
    };
    return [{ size: offsets.length, noise }];
  }

  async fold(generation: number, [[, step]]: Offset): Promise<void> {
    await foldDirection(this.engine, this.specs, await this.directionOf!(generation), step);
  }

  /** A member's key for each segment of the batch. */
  rowKeys(generation: number, [direction, sign]: Offset[0]): (segment: number) => number {
    const keyOf = keysOf(this.shape.seed, 'guided', generation, direction);
    return sign > 0 ? keyOf : (segment) => opposite(keyOf(segment));
  }

  columns(generation: number, { name, shape }: TensorSpec): Int32Array {
    return firstKeys(shape[0], this.shape.seed, 'columns', generation, name);
  }
}
