// The records `generations/G/direction` and `readout`: a low-rank change of each matrix, whose factors were measured and so are stored.
import type { Engine } from '../../engine/engine.js';
import type { Factors } from '../../engine/population.js';
import { floats, type HostTensor } from '../../engine/runtime/tensor.js';
import { addProduct } from '../../engine/updates.js';
import type { TensorSpec } from '../../model/architecture.js';

/** A matrix in int8, with a scale for each row. That loses far less than the estimate's own noise. */
interface Quantized<Bytes> {
  bytes: Bytes;
  scales: number[];
}

/** By matrix, which moves by leftᵀ·right. The bytes are in base64. */
export type StoredDirection = Record<string, Factors<Quantized<string>>>;
export type Direction = Map<string, Factors<Quantized<Int8Array>>>;

export function decodeDirection(stored: StoredDirection): Direction {
  const decode = ({ bytes, scales }: Quantized<string>): Quantized<Int8Array> => {
    const { buffer, byteOffset, length } = Buffer.from(bytes, 'base64');
    return { bytes: new Int8Array(buffer, byteOffset, length), scales };
  };
  return new Map(
    Object.entries(stored).map(([name, { left, right }]) => [name, { left: decode(left), right: decode(right) }]),
  );
}

export function quantize({ data, shape: [count, width] }: HostTensor<Float32Array>): Quantized<string> {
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
  const { left, right } = direction.get(name)!;
  return { left: dequantize(left, step), right: dequantize(right, 1) };
}

/** Moves the engine's weights a step along a direction. */
export function foldDirection(engine: Engine, specs: TensorSpec[], direction: Direction, step: number): Promise<void> {
  const { device, weights } = engine;
  return weights.change(specs, (spec, matrix) => addProduct(device, matrix, factorsOf(direction, spec, step)));
}

function dequantize({ bytes, scales }: Quantized<Int8Array>, factor: number): HostTensor<Float32Array> {
  const data = new Float32Array(bytes);
  const width = bytes.length / scales.length;
  scales.forEach((scale, row) => {
    for (let at = row * width; at < (row + 1) * width; at++) data[at] *= factor * scale;
  });
  return floats(data, [scales.length, width]);
}
