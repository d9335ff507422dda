// The record `generations/G/direction`: a low-rank change of each matrix, whose factors were measured and so are stored.
import type { Factors } from '../../engine/population.js';
import { floats, type HostTensor } from '../../engine/runtime/tensor.js';
import type { TensorSpec } from '../../model/architecture.js';

/** A row is its bytes, which are signed and in base64, times its scale. That loses far less than the estimate's own noise. */
interface StoredRows {
  bytes: string;
  scales: number[];
}

/** By matrix. It moves by leftᵀ·right. */
export type Direction = Record<string, { left: StoredRows; right: StoredRows }>;

export function storedRows({ data, shape: [count, width] }: HostTensor<Float32Array>): StoredRows {
  const bytes = new Int8Array(data.length);
  const scales = Array.from({ length: count }, (_, row) => {
    const [from, to] = [row * width, (row + 1) * width];
    let largest = 0;
    for (let at = from; at < to; at++) largest = Math.max(largest, Math.abs(data[at]));
    const scale = Number.isFinite(largest) ? largest / 127 : 0;
    for (let at = from; scale > 0 && at < to; at++) bytes[at] = Math.round(data[at] / scale);
    return scale;
  });
  return { bytes: Buffer.from(bytes.buffer).toString('base64'), scales };
}

export function factorsOf(direction: Direction, { name }: TensorSpec, step: number): Factors<HostTensor<Float32Array>> {
  return { left: rowsOf(direction[name].left, step), right: rowsOf(direction[name].right, 1) };
}

function rowsOf({ bytes, scales }: StoredRows, factor: number): HostTensor<Float32Array> {
  const { buffer, byteOffset, length } = Buffer.from(bytes, 'base64');
  const data = new Float32Array(new Int8Array(buffer, byteOffset, length));
  const width = length / scales.length;
  scales.forEach((scale, row) => {
    for (let at = row * width; at < (row + 1) * width; at++) data[at] *= factor * scale;
  });
  return floats(data, [scales.length, width]);
}
