// Standard normal numbers that any device makes alike, by an integer addition and a look-up: the number in a row and a
// column is table[row's key + column's key]. Two numbers are independent unless their keys' sums collide, which happens
// once in 2¹⁸. Stored runs hold only seeds, so this is part of the record format.
import { streamKey, streamWord, type SeedPath } from '../random.js';
import { addGaussian } from './gaussian.js';
import type { Device } from './runtime/device.js';
import type { Graph, Value } from './runtime/graph.js';
import { floats, indices, type DeviceTensor } from './runtime/tensor.js';
import { rewrite } from './updates.js';

const PERIOD = 1 << 18;

export interface Keys {
  rows: Int32Array;
  columns: Int32Array;
}

/** A stream's key for any number. */
export function keysOf(...path: SeedPath): (number: number) => number {
  const [key0, key1] = streamKey(path);
  return (number) => streamWord(key0, key1, number) & (PERIOD - 1);
}

export function firstKeys(count: number, ...path: SeedPath): Int32Array {
  const [keyOf, keys] = [keysOf(...path), new Int32Array(count)];
  for (let number = 0; number < count; number++) keys[number] = keyOf(number);
  return keys;
}

/** The key of the same row, negated. */
export function opposite(key: number): number {
  return (key + PERIOD / 2) % PERIOD;
}

/** [rows, width], from the table, which is the input `normals`. The rows' keys and scales are [rows, 1]. */
export function normalNoise(g: Graph, width: number, rows: Value, columns: Value, scales: Value): Value {
  const numbers = g.op('GatherElements', [g.input('normals'), g.reshape(g.op('Add', [rows, columns]), -1)]);
  return g.op('Mul', [g.reshape(numbers, -1, width), scales]);
}

function noiseFromInputs(g: Graph, width: number): Value {
  return normalNoise(g, width, g.input('rowKeys', 'int32'), g.input('columnKeys', 'int32'), g.input('rowScales'));
}

export class Normals {
  private uploaded?: Promise<DeviceTensor>;

  constructor(private readonly device: Device) {}

  get table(): Promise<DeviceTensor> {
    return (this.uploaded ??= this.device.upload(floats(normalTable())));
  }

  /** A new tensor, with a scale for each row. */
  async draw({ rows, columns }: Keys, scales: number[]): Promise<DeviceTensor> {
    const [height, width] = [rows.length, columns.length];
    const out = this.device.allocate('float32', [height, width]);
    await this.device.run(
      { key: `draw ${width}`, build: (g) => g.output('out', noiseFromInputs(g, width)) },
      {
        out,
        normals: await this.table,
        rowKeys: indices(rows, [height, 1]),
        columnKeys: indices(columns),
        rowScales: floats(Float32Array.from(scales), [height, 1]),
      },
    );
    return out;
  }

  /** Adds numbers to a matrix, in place. */
  async add(matrix: DeviceTensor, { rows, columns }: Keys, scale: number): Promise<void> {
    const fixed = {
      normals: await this.table,
      columnKeys: indices(columns),
      rowScales: floats(Float32Array.of(scale)),
    };
    await rewrite(
      this.device,
      matrix,
      { key: `add normals ${columns.length}`, sum: (g, old) => g.op('Add', [old, noiseFromInputs(g, columns.length)]) },
      (from, to) => ({ ...fixed, rowKeys: indices(rows.subarray(from, to), [to - from, 1]) }),
    );
  }
}

/** The second half of a period negates the first, so the mean is 0. Two periods are stored, so that a sum of keys needs no modulo. */
function normalTable(): Float32Array {
  const table = new Float32Array(2 * PERIOD);
  const half = table.subarray(0, PERIOD / 2);
  addGaussian(half, half, 1, ['normals']);
  table.set(
    half.map((value) => -value),
    PERIOD / 2,
  );
  return table.copyWithin(PERIOD, 0, PERIOD);
}
