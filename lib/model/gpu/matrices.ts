// Turns a model's matrices into what a GPU holds.
import { Tensor, type InferenceSession } from 'onnxruntime-node';
import { isMatrix, tensorSpecs, type Architecture, type TensorSpec } from '../architecture.js';
import { Graph } from '../onnx.js';
import { widen } from '../safetensors.js';
import { openSession } from '../session.js';
import type { Weights } from '../weights.js';

export type Matrix =
  | { type: 'float32'; values: Float32Array }
  /** A row is its values × its scale. */
  | { type: 'float16'; values: Uint16Array; scales: Float32Array; isRounded: boolean };

/**
 * No stored row is longer than this, and no token's activations are longer than `TOKEN_NORM` when they meet one.
 * So no sum in a product can pass 32,768, which is half of what float16 holds.
 */
const ROW_NORM = 256;
export const TOKEN_NORM = 128;
/** Scaling by a power of two moves a 16-bit value only if it becomes subnormal, and then by at most this. */
const SUBNORMAL_ERROR = 2 ** -25;
/** A large matrix goes through in slices, since ONNX Runtime returns a copy of each. */
const SLICE_ELEMENTS = 1 << 22;

let opened: Promise<InferenceSession> | undefined;

/** Keeps the last of each matrix, so that only those that change are made again. */
export class DeviceMatrices {
  private weights?: Weights;
  private readonly made = new Map<string, { revision: number; matrix: Matrix }>();

  constructor(private readonly architecture: Architecture) {}

  /** Unless it may be rounded, a matrix is held in float16 only if that loses nothing. */
  async of(weights: Weights, mayRound: boolean): Promise<Map<string, Matrix>> {
    if (weights !== this.weights) this.made.clear();
    this.weights = weights;
    for (const spec of tensorSpecs(this.architecture).filter(isMatrix)) {
      const revision = weights.revisionOf(spec.name);
      const last = this.made.get(spec.name);
      if (last?.revision === revision && suits(last.matrix, mayRound)) continue;
      this.made.set(spec.name, { revision, matrix: await deviceMatrix(spec, weights, mayRound) });
    }
    return new Map([...this.made].map(([name, { matrix }]) => [name, matrix]));
  }
}

export function suits(matrix: Matrix, mayRound: boolean): boolean {
  return matrix.type === 'float16' ? mayRound || !matrix.isRounded : !mayRound;
}

async function deviceMatrix({ name, shape }: TensorSpec, weights: Weights, mayRound: boolean): Promise<Matrix> {
  const session = await (opened ??= openSession(halvingGraph()));
  const [rows, columns] = shape;
  const values = new Uint16Array(rows * columns);
  const scales = new Float32Array(rows);
  const height = Math.ceil(SLICE_ELEMENTS / columns);
  let isRounded = false;
  for (let row = 0; row < rows; row += height) {
    const slice = floats(weights, name, row * columns, Math.min(rows, row + height) * columns);
    const halved = await session.run({ slice: new Tensor(slice, [slice.length / columns, columns]) });
    isRounded ||= (halved.error.data[0] as number) > SUBNORMAL_ERROR;
    if (isRounded && !mayRound) return { type: 'float32', values: floats(weights, name, 0, rows * columns) };
    // Newer versions of Node give a Float16Array.
    const { buffer, byteOffset, length } = halved.values.data as Uint16Array;
    values.set(new Uint16Array(buffer, byteOffset, length), row * columns);
    scales.set(halved.scales.data as Float32Array, row);
  }
  return { type: 'float16', values, scales, isRounded };
}

function floats(weights: Weights, name: string, from: number, to: number): Float32Array {
  const halves = weights.halves.get(name);
  if (!halves) return weights.get(name)!.subarray(from, to);
  const slice = new Float32Array(to - from);
  widen(halves.bits.subarray(from, to), halves.dtype, slice);
  return slice;
}

function halvingGraph(): Uint8Array {
  const g = new Graph();
  const slice = g.input('slice');
  const norms = g.op('Max', [g.op('ReduceL2', [slice, g.ints(1)]), g.float(1e-18)]);
  const log = g.op('Log', [g.op('Div', [norms, g.float(ROW_NORM)])]);
  const scales = g.op('Pow', [g.float(2), g.op('Ceil', [g.op('Div', [log, g.float(Math.LN2)])])]);
  const scaled = g.op('Div', [slice, scales]);
  const values = g.cast(scaled, 'float16');
  g.output('values', values, 'float16');
  g.output('scales', scales);
  g.output('error', g.op('ReduceMax', [g.op('Abs', [g.op('Sub', [g.cast(values, 'float32'), scaled])])]));
  return g.encode();
}
