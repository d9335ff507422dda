// Low-rank approximations of a matrix, by subspace iteration.
import { inner, plus, rowOf, stacked, type Algebra, type Matrix } from './matrices.js';
import type { Factors } from './population.js';

/** Directions are found this many at a time, since Gram-Schmidt's cost grows with the square of their number. */
const BLOCK = 16;
/** A block's directions must come before those of later blocks, which one iteration leaves to chance. */
const BLOCK_ITERATIONS = 3;

export interface Compressed extends Factors<Matrix> {
  /** The squared norms of the matrix, and of what leftᵀ·right leaves of it. */
  total: number;
  lost: number;
}

/** Orthonormal rows that span most of a matrix's rows. */
export async function leadingDirections(
  algebra: Algebra,
  matrix: Matrix,
  most: number,
  iterations = 1,
): Promise<Matrix> {
  const [count, width] = matrix.shape;
  const rank = Math.min(most, count, width);
  const spaced = Array.from({ length: rank }, (_, index) => rowOf(matrix, Math.floor((index * count) / rank)));
  let directions = orthonormal(stacked(spaced));
  for (let iteration = 0; iteration < iterations; iteration++) {
    const loadings = await algebra.product(directions, matrix, { transB: 1 });
    directions = orthonormal(await algebra.product(loadings, matrix));
  }
  return directions;
}

/** Factors of up to `rank` rows, or fewer once they leave only `tolerance` of the squared norm. Undefined for zeros. */
export async function compress(
  algebra: Algebra,
  matrix: Matrix,
  { rank, tolerance }: { rank: number; tolerance: number },
): Promise<Compressed | undefined> {
  const total = inner(matrix.data, matrix.data);
  if (total === 0) return undefined;
  const most = Math.min(rank, ...matrix.shape);
  const [lefts, rights]: Float32Array[][] = [[], []];
  let [rest, lost] = [matrix, total];
  while (rights.length < most && lost > tolerance * total) {
    const right = await leadingDirections(algebra, rest, Math.min(BLOCK, most - rights.length), BLOCK_ITERATIONS);
    const left = await algebra.product(right, rest, { transB: 1 });
    for (let row = 0; row < right.shape[0]; row++) {
      lefts.push(rowOf(left, row));
      rights.push(rowOf(right, row));
    }
    rest = plus(rest, -1, await algebra.product(left, right, { transA: 1 }));
    lost = inner(rest.data, rest.data);
  }
  return { left: stacked(lefts), right: stacked(rights), total, lost };
}

/** Gram-Schmidt in place, twice over so that rounding leaves no overlap. */
function orthonormal(matrix: Matrix): Matrix {
  for (let index = 0; index < matrix.shape[0]; index++) {
    const row = rowOf(matrix, index);
    for (let pass = 0; pass < 2; pass++) {
      for (let earlier = 0; earlier < index; earlier++) {
        const other = rowOf(matrix, earlier);
        const overlap = inner(row, other);
        for (let at = 0; at < row.length; at++) row[at] -= overlap * other[at];
      }
      const length = Math.sqrt(inner(row, row)) || 1;
      for (let at = 0; at < row.length; at++) row[at] /= length;
    }
  }
  return matrix;
}
