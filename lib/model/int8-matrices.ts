// Int8 copies of matrices, whose products are about three times as fast.
// They rank members and write proposals, and never give a score that is reported.
import { Tensor } from 'onnxruntime-node';
import type { TensorSpec } from './architecture.js';
import { Graph } from './onnx.js';
import { panelWidth, roundedRows, widened } from './products.js';
import { Sessions } from './session.js';
import type { Weights } from './weights.js';

export interface Int8Matrix {
  /** [panels, in, panel width] */
  values: Int8Array;
  /** [out] */
  scales: Float32Array;
}

/** A slice of this size stays in the processor's cache while it is rounded. */
const SLICE_ELEMENTS = 1 << 20;

export class Int8Matrices {
  private readonly sessions = new Sessions();
  private readonly copies = new Map<string, Int8Matrix & { of?: Weights; revision?: number }>();
  private levels?: number;

  /** Rounds the matrix again only if it has changed. */
  async get(weights: Weights, spec: TensorSpec, threads: number): Promise<Int8Matrix> {
    const { name, shape } = spec;
    const copy = this.copies.get(name) ?? {
      values: new Int8Array(shape[0] * shape[1]),
      scales: new Float32Array(shape[0]),
    };
    this.copies.set(name, copy);
    if (copy.of !== weights || copy.revision !== weights.revisionOf(name)) {
      await this.round(weights, spec, copy, threads);
      Object.assign(copy, { of: weights, revision: weights.revisionOf(name) });
    }
    return copy;
  }

  private async round(
    weights: Weights,
    { name, shape: [rows, columns] }: TensorSpec,
    into: Int8Matrix,
    threads: number,
  ): Promise<void> {
    const halves = weights.halves.get(name);
    const form = halves?.dtype ?? 'float32';
    const step = new Tensor(Float32Array.of(1 / (this.levels ??= await this.usableLevels())), []);
    const width = panelWidth(rows);
    const session = await this.sessions.get(`${form} ${columns} ${width}`, threads, () => {
      const g = new Graph(26);
      const { values, scales } = roundedRows(g, widened(g, 'slice', form), columns, 'int8', g.input('step'));
      g.output('values', g.op('Transpose', [g.reshape(values, -1, width, columns)], { perm: [0, 2, 1] }), 'int8');
      g.output('scales', scales);
      return g;
    });
    const height = width * Math.ceil(SLICE_ELEMENTS / columns / width);
    for (let row = 0; row < rows; row += height) {
      const data = (halves?.bits ?? weights.get(name)!).subarray(row * columns, (row + height) * columns);
      const slice = new Tensor(data as Float32Array, [data.length / columns, columns]);
      const { values, scales } = await session.run({ step, slice });
      into.values.set(values.data as Int8Array, row * columns);
      into.scales.set(scales.data as Float32Array, row);
    }
  }

  /** x86 processors without VNNI add pairs of products in 16 bits, which only 7-bit weights cannot overflow. */
  private async usableLevels(): Promise<number> {
    const size = 64;
    const session = await this.sessions.get('overflow', 1, () => {
      const g = new Graph();
      g.output('sums', g.op('MatMulInteger', [g.input('a', 'uint8'), g.input('b', 'int8')]), 'int32');
      return g;
    });
    const { sums } = await session.run({
      a: new Tensor(new Uint8Array(size * size).fill(255), [size, size]),
      b: new Tensor(new Int8Array(size * size).fill(127), [size, size]),
    });
    return sums.data[0] === size * 255 * 127 ? 127 : 63;
  }
}
