// The random numbers behind each generation's numbered directions. A run names the generator that it was begun with.
import type { Engine } from '../engine/engine.js';
import { addGaussian } from '../engine/gaussian.js';
import { firstKeys, keysOf } from '../engine/normals.js';
import { floats, type DeviceTensor } from '../engine/runtime/tensor.js';
import { addRows } from '../engine/updates.js';
import { isMatrix, type TensorSpec } from '../model/architecture.js';

/** A change of the weights: a sum of a generation's noise directions, as `[direction, coefficient]` pairs. */
export type Offset = [number, number][];
/** `table` is drawn on the device. `stream`, which runs of format 1 use, is drawn on the host. */
export type Generator = 'table' | 'stream';

export interface Draws {
  /** Bounds the memory that an update's factors take, whatever the population. */
  directionsAtOnce: number;
  /** [offset.length × rank, width]: each direction's rows, times its coefficient. */
  rows(generation: number, name: string, offset: Offset, rank: number, width: number): Promise<DeviceTensor>;
  /** Adds each direction's numbers, times its coefficient, to a whole tensor. */
  add(generation: number, spec: TensorSpec, offset: Offset, tensor: DeviceTensor): Promise<void>;
}

export function drawsOf(generator: Generator, engine: Engine, seed: number): Draws {
  return (generator === 'table' ? tableDraws : streamDraws)(engine, seed);
}

function tableDraws({ device, normals }: Engine, seed: number): Draws {
  const draws: Draws = {
    directionsAtOnce: 256,
    rows(generation, name, offset, rank, width) {
      const keyOf = keysOf(seed, 'rows', generation, name);
      const rows = new Int32Array(offset.length * rank).map((_, row) =>
        keyOf(offset[Math.floor(row / rank)][0] * rank + (row % rank)),
      );
      const scales = offset.flatMap(([, coefficient]) => Array<number>(rank).fill(coefficient));
      return normals.draw({ rows, columns: firstKeys(width, seed, 'columns', generation, name) }, scales);
    },
    async add(generation, spec, offset, tensor) {
      const { name, shape } = spec;
      if (!isMatrix(spec)) {
        const rows = await draws.rows(generation, name, offset, 1, shape[0]);
        return addRows(device, tensor, rows).finally(() => device.release(rows));
      }
      for (const [direction, coefficient] of offset) {
        const [rows, columns] = shape.map((size, axis) =>
          firstKeys(size, seed, 'dense', generation, direction, name, axis),
        );
        await normals.add(tensor, { rows, columns }, coefficient);
      }
    },
  };
  return draws;
}

function streamDraws({ device }: Engine, seed: number): Draws {
  const add = (into: Float32Array, generation: number, name: string, [direction, coefficient]: Offset[0]): void =>
    addGaussian(into, into, coefficient, [seed, 'noise', generation, direction, name]);
  return {
    directionsAtOnce: 32,
    rows(generation, name, offset, rank, width) {
      const size = rank * width;
      const rows = new Float32Array(offset.length * size);
      offset.forEach((term, index) => add(rows.subarray(index * size, (index + 1) * size), generation, name, term));
      return device.upload(floats(rows, [offset.length * rank, width]));
    },
    async add(generation, { name }, offset, tensor) {
      const copy = await device.download(tensor);
      for (const term of offset) add(copy.data as Float32Array, generation, name, term);
      await device.copy(copy, tensor);
    },
  };
}
