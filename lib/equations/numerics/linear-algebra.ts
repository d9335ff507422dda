// Small dense linear algebra for the innermost loops of fitting. Each routine tolerates dependent columns.

/** A column that keeps less than this share of its square after projection is only rounding error. */
const NEGLIGIBLE_REMAINDER = 1e-22;
/** Where less than this share is kept, cancellation has left a part along the basis, so it is projected out again. */
const REORTHOGONALIZE_BELOW = 1e-4;
/** A pivot below this share of its diagonal entry is within the rounding of a Gram matrix, so it counts as zero. */
const NEGLIGIBLE_PIVOT = 1e-14;

export function dot(a: Float64Array, b: Float64Array, n: number): number {
  // Separate sums let the processor overlap the additions.
  let s0 = 0;
  let s1 = 0;
  let s2 = 0;
  let s3 = 0;
  let i = 0;
  for (; i + 3 < n; i += 4) {
    s0 += a[i] * b[i];
    s1 += a[i + 1] * b[i + 1];
    s2 += a[i + 2] * b[i + 2];
    s3 += a[i + 3] * b[i + 3];
  }
  for (; i < n; i++) s0 += a[i] * b[i];
  return s0 + s1 + s2 + s3;
}

/** Removes from `vector`, in place, its part along each of the orthonormal columns. */
export function projectOut(vector: Float64Array, basis: Float64Array[]): void {
  const n = vector.length;
  for (const column of basis) {
    const along = dot(vector, column, n);
    for (let i = 0; i < n; i++) vector[i] -= along * column[i];
  }
}

/** One step of modified Gram-Schmidt: adds to an orthonormal basis what is new in `column`, if anything is. */
export function extendBasis(basis: Float64Array[], column: Float64Array): void {
  const n = column.length;
  const vector = column.slice();
  const before = dot(vector, vector, n);
  projectOut(vector, basis);
  let after = dot(vector, vector, n);
  if (!(after > NEGLIGIBLE_REMAINDER * before && after < Infinity)) return;
  if (after < REORTHOGONALIZE_BELOW * before) {
    projectOut(vector, basis);
    after = dot(vector, vector, n);
  }
  const scale = 1 / Math.sqrt(after);
  for (let i = 0; i < n; i++) vector[i] *= scale;
  basis.push(vector);
}

/** Built by `push`, since an array made by `Array(count)` has holes, and V8 reads those more slowly. */
export function zeros(count: number): number[] {
  const values: number[] = [];
  for (let i = 0; i < count; i++) values.push(0);
  return values;
}

/** Cholesky factors of a Gram matrix, given by its lower triangle. An unknown whose column depends on earlier ones is held at zero. */
export class Cholesky {
  private readonly lower: number[];

  /** `floors` are the pivots that count as zero, for a matrix that errs by more than its rounding. */
  constructor(
    gram: number[],
    private readonly size: number,
    extraDiagonal?: number[],
    floors?: number[],
  ) {
    const lower = (this.lower = gram.slice());
    for (let i = 0; i < size; i++) {
      if (extraDiagonal) lower[i * size + i] += extraDiagonal[i];
      const floor = floors ? floors[i] : NEGLIGIBLE_PIVOT * gram[i * size + i];
      for (let j = 0; j <= i; j++) {
        let sum = lower[i * size + j];
        for (let k = 0; k < j; k++) sum -= lower[i * size + k] * lower[j * size + k];
        if (j < i) lower[i * size + j] = this.isDetermined(j) ? sum / lower[j * size + j] : 0;
        else lower[i * size + i] = sum > floor && sum < Infinity ? Math.sqrt(sum) : 0;
      }
    }
  }

  isDetermined(index: number): boolean {
    return this.lower[index * this.size + index] > 0;
  }

  solve(right: number[]): number[] {
    const { lower, size } = this;
    const x = right.slice();
    for (let i = 0; i < size; i++) {
      for (let k = 0; k < i; k++) x[i] -= lower[i * size + k] * x[k];
      x[i] = this.isDetermined(i) ? x[i] / lower[i * size + i] : 0;
    }
    for (let i = size - 1; i >= 0; i--) {
      for (let k = i + 1; k < size; k++) x[i] -= lower[k * size + i] * x[k];
      x[i] = this.isDetermined(i) ? x[i] / lower[i * size + i] : 0;
    }
    return x;
  }

  /** Short columns whose products are the Gram matrix. */
  columns(): Float64Array[] {
    const { lower, size } = this;
    return zeros(size).map((_, i, row) => Float64Array.from(row, (_, j) => (j <= i ? lower[i * size + j] : 0)));
  }

  inverse(): number[][] {
    return zeros(this.size).map((_, i, row) => this.solve(row.with(i, 1)));
  }
}
