// Linear algebra on the host's matrices, with the products done on a device.
import type { Device } from './runtime/device.js';
import type { Graph } from './runtime/graph.js';
import { floats, zeros, type HostTensor, type Tensor } from './runtime/tensor.js';

export type Matrix = HostTensor<Float32Array>;

interface Transposed {
  transA?: 1;
  transB?: 1;
}

/** Up to this size an inverse takes less time on the host than the calls that would divide it further. */
const LARGEST_DIRECT_INVERSE = 96;

export function stacked(rows: ArrayLike<number>[]): Matrix {
  const matrix = zeros('float32', [rows.length, rows[0].length]);
  rows.forEach((row, index) => matrix.data.set(row, index * row.length));
  return matrix;
}

export function rowOf({ data, shape: [, width] }: Matrix, row: number): Float32Array {
  return data.subarray(row * width, (row + 1) * width);
}

/** The sum of the products of the entries. */
export function inner(a: Float32Array, b: Float32Array): number {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += a[at] * b[at];
  return total;
}

/** a + factor × b */
export function plus(a: Matrix, factor: number, b: Matrix): Matrix {
  const [data, added] = [a.data.slice(), b.data];
  for (let at = 0; at < data.length; at++) data[at] += factor * added[at];
  return floats(data, a.shape);
}

export function rowLengths(matrix: Matrix): number[] {
  return Array.from({ length: matrix.shape[0] }, (_, row) => Math.sqrt(inner(rowOf(matrix, row), rowOf(matrix, row))));
}

/** Each row's root mean square, or 1 for a row of zeros. */
export function rowSizes(matrix: Matrix): number[] {
  return rowLengths(matrix).map((length) => length / Math.sqrt(matrix.shape[1]) || 1);
}

export function scaleRows({ data, shape }: Matrix, factors: ArrayLike<number>): Matrix {
  const [scaled, width] = [data.slice(), shape[1]];
  for (let row = 0; row < factors.length; row++) {
    for (let at = row * width; at < (row + 1) * width; at++) scaled[at] *= factors[row];
  }
  return floats(scaled, shape);
}

export function scaleColumns({ data, shape }: Matrix, factors: ArrayLike<number>): Matrix {
  const [scaled, width] = [data.slice(), shape[1]];
  for (let start = 0; start < scaled.length; start += width) {
    for (let column = 0; column < width; column++) scaled[start + column] *= factors[column];
  }
  return floats(scaled, shape);
}

export class Algebra {
  constructor(
    readonly device: Device,
    readonly threads = 1,
  ) {}

  async product(a: Tensor, b: Tensor, transposed: Transposed = {}): Promise<Matrix> {
    const product = zeros('float32', [a.shape[transposed.transA ?? 0], b.shape[transposed.transB ? 0 : 1]]);
    const build = (g: Graph): void =>
      void g.output('product', g.op('Gemm', [g.input('a'), g.input('b')], { ...transposed }));
    const key = `product ${Object.keys(transposed)}`;
    await this.device.run({ key, build, threads: this.threads }, { a, b, product });
    return product;
  }

  /**
   * Ridge regression for any targets: the result, transposed, times a column of weighted targets gives the coefficients.
   * `ridge` is a multiple of the rows' mean squared norm.
   */
  async ridgeSolver(x: Matrix, ridge: number, weights: number[] = []): Promise<Matrix> {
    const penalty = (ridge * inner(x.data, x.data)) / x.shape[0];
    const roots = weights.map(Math.sqrt);
    return scaleRows(
      await this.pseudoInverse(scaleRows(x, roots), penalty),
      roots.map((root) => 1 / root),
    );
  }

  /** Only the smaller of the two Gram matrices is inverted. */
  private async pseudoInverse(x: Matrix, penalty: number): Promise<Matrix> {
    const [rows, columns] = x.shape;
    if (rows <= columns) return this.product(await this.inverse(await this.product(x, x, { transB: 1 }), penalty), x);
    return this.product(x, await this.inverse(await this.product(x, x, { transA: 1 }), penalty));
  }

  /** Of a positive definite matrix, after `added` is put on its diagonal. */
  async inverse(matrix: Matrix, added: number): Promise<Matrix> {
    const factor = await this.inverseFactor(matrix, added);
    return this.product(factor, factor, { transA: 1 });
  }

  /** The inverse of Cholesky's lower factor, by halves. Inverting the halves themselves would lose every digit of float32. */
  private async inverseFactor(matrix: Matrix, added: number): Promise<Matrix> {
    const [size] = matrix.shape;
    if (size <= LARGEST_DIRECT_INVERSE) return directInverseFactor(matrix, added);
    const half = size >> 1;
    const first = await this.inverseFactor(block(matrix, 0, half, 0, half), added);
    const corner = await this.product(block(matrix, half, size, 0, half), first, { transB: 1 });
    const complement = plus(
      block(matrix, half, size, half, size),
      -1,
      await this.product(corner, corner, { transB: 1 }),
    );
    const second = await this.inverseFactor(complement, added);
    const mixed = await this.product(second, await this.product(corner, first));

    const factor = zeros('float32', matrix.shape);
    for (let row = 0; row < half; row++) rowOf(factor, row).set(rowOf(first, row));
    for (let row = half; row < size; row++) {
      rowOf(factor, row).set(rowOf(mixed, row - half).map((value) => -value));
      rowOf(factor, row).set(rowOf(second, row - half), half);
    }
    return factor;
  }
}

function block(matrix: Matrix, top: number, bottom: number, left: number, right: number): Matrix {
  return stacked(Array.from({ length: bottom - top }, (_, row) => rowOf(matrix, top + row).subarray(left, right)));
}

function directInverseFactor({ data, shape }: Matrix, added: number): Matrix {
  const [size] = shape;
  const [lower, inverse] = [Float64Array.from(data), new Float64Array(data.length)];
  for (let i = 0; i < size; i++) {
    const row = i * size;
    inverse[row + i] = 1;
    for (let j = 0; j <= i; j++) {
      let rest = lower[row + j];
      for (let k = 0; k < j; k++) rest -= lower[row + k] * lower[j * size + k];
      lower[row + j] = j < i ? rest / lower[j * size + j] : Math.sqrt(Math.max(0, rest) + added);
      if (j < i) for (let k = 0; k <= j; k++) inverse[row + k] -= lower[row + j] * inverse[j * size + k];
    }
    for (let k = 0; k <= i; k++) inverse[row + k] /= lower[row + i];
  }
  return floats(Float32Array.from(inverse), shape);
}
