import { Tensor, type InferenceSession } from 'onnxruntime-node';
import { Graph } from './onnx.js';
import type { Factors } from './population.js';
import { openSession } from './session.js';

/** ONNX Runtime returns a copy of each slice, and one of this size stays in the processor's cache. */
const SLICE_ELEMENTS = 1 << 18;

let opened: Promise<InferenceSession> | undefined;

/** Adds leftᵀ·right to a matrix, in place. */
export async function addProduct(matrix: Float32Array, [rows, columns]: number[], factors: Factors): Promise<void> {
  // One thread keeps up with the copying, and gives the same bits on any number of cores.
  const session = await (opened ??= openSession(productGraph(), 1));
  const count = factors.left.length / rows;
  const left = new Tensor(factors.left, [count, rows]);
  const right = new Tensor(factors.right, [count, columns]);
  const height = Math.ceil(SLICE_ELEMENTS / columns);
  for (let row = 0; row < rows; row += height) {
    const slice = matrix.subarray(row * columns, (row + height) * columns);
    const { sum } = await session.run({
      left,
      right,
      slice: new Tensor(slice, [slice.length / columns, columns]),
      from: new Tensor(BigInt64Array.of(BigInt(row)), [1]),
      to: new Tensor(BigInt64Array.of(BigInt(row + height)), [1]),
    });
    slice.set(sum.data as Float32Array);
  }
}

function productGraph(): Uint8Array {
  const g = new Graph();
  const left = g.op('Slice', [g.input('left'), g.input('from', 'int64'), g.input('to', 'int64'), g.ints(1)]);
  g.output('sum', g.op('Gemm', [left, g.input('right'), g.input('slice')], { transA: 1 }));
  return g.encode();
}
