// Least squares by QR, with Givens rotations. Normal equations are several times faster, but lose half the digits, and so cannot
// tell apart the constants of a line in Julian dates, or of a cubic in years.
import { minBy } from '../../statistics.js';
import { ON_CONSTANT } from '../numerics/kernels.js';
import { withValues, type Expression } from '../syntax/expression.js';
import { CONFOUNDED_SHARE, measure, type Fitted } from './least-squares.js';
import { dot, extendBasis, zeros } from '../numerics/linear-algebra.js';
import type { Rows } from '../numerics/rows.js';
import { blocksOf, Tape } from '../numerics/tape.js';

/** The fit is already close, so Gauss-Newton needs only a few steps. */
const MAX_STEPS = 8;
/** A step that lowers the error by a smaller share has only met rounding. */
const MIN_GAIN = 1e-9;

/** The weighted Jacobian's columns and then the residual, rotated so that all but their first few entries are zero. */
function rotatedColumns(tape: Tape, rows: Rows): Float64Array[] {
  const size = tape.start.length + 1;
  const triangle = Array.from({ length: size }, () => new Float64Array(size));
  const row = new Float64Array(size);
  for (const block of blocksOf(rows)) {
    tape.run(block);
    tape.differentiate(block.count, ON_CONSTANT);
    const columns = [
      ...tape.start.map((_, slot) => tape.column(slot, block.count).values),
      tape.residual(block.count).values,
    ];
    for (let i = 0; i < block.count; i++) {
      for (let k = 0; k < size; k++) row[k] = Number.isFinite(columns[k][i]) ? columns[k][i] : 0;
      for (let k = 0; k < size; k++) rotate(triangle[k], row, k);
    }
  }
  return triangle.map((_, k) => Float64Array.from(triangle, (line) => line[k]));
}

/** Rotates two rows together, so that `row` has a zero at `from`. */
function rotate(line: Float64Array, row: Float64Array, from: number): void {
  const length = Math.sqrt(line[from] ** 2 + row[from] ** 2);
  if (length === 0) return;
  const cos = line[from] / length;
  const sin = row[from] / length;
  for (let k = from; k < row.length; k++) {
    const above = line[k];
    line[k] = cos * above + sin * row[k];
    row[k] = cos * row[k] - sin * above;
  }
}

/** The fit, linearised at an expression's constants. One whose effect repeats that of earlier ones is held as it is. */
class LinearizedFit {
  readonly start: number[];
  readonly linear: number[];
  private readonly columns: Float64Array[];
  private readonly residual: Float64Array;

  constructor(
    expression: Expression,
    private readonly rows: Rows,
  ) {
    const tape = new Tape(expression);
    tape.findLinear();
    [this.start, this.linear] = [tape.start, tape.linear];
    this.columns = rotatedColumns(tape, rows);
    this.residual = this.columns.pop()!;
  }

  /** The constants after a Gauss-Newton step in some of them. */
  step(slots: number[]): number[] {
    const { solve } = this.factor(slots);
    return solve(this.residual).map((change, slot) => this.start[slot] + change);
  }

  standardErrors(): (number | null)[] {
    const { columns } = this;
    const square = (vector: Float64Array): number => dot(vector, vector, vector.length);
    const { basis, kept, solve } = this.factor([...columns.keys()]);
    const dependent = columns.filter((_, slot) => !kept.includes(slot));
    const variance = square(this.residual) / (this.rows.count - kept.length);
    return columns.map((column, slot) => {
      const isConfounded = dependent.some(
        (redundant) =>
          redundant === column || solve(redundant)[slot] ** 2 * square(column) > CONFOUNDED_SHARE * square(redundant),
      );
      const error = Math.sqrt(variance * basis.reduce((sum, axis) => sum + solve(axis)[slot] ** 2, 0));
      return Number.isFinite(error) && !isConfounded ? error : null;
    });
  }

  /** `solve` gives, by slot, the multiples of the kept columns whose sum is nearest to a vector. */
  private factor(slots: number[]): { basis: Float64Array[]; kept: number[]; solve(vector: Float64Array): number[] } {
    const { columns } = this;
    const basis: Float64Array[] = [];
    const kept: number[] = [];
    for (const slot of slots) {
      extendBasis(basis, columns[slot]);
      if (basis.length > kept.length) kept.push(slot);
    }
    const solve = (vector: Float64Array): number[] => {
      const multiples = zeros(columns.length);
      for (let i = kept.length - 1; i >= 0; i--) {
        const along = (other: Float64Array): number => dot(basis[i], other, other.length);
        const rest = kept.slice(i + 1).reduce((sum, slot) => sum + multiples[slot] * along(columns[slot]), 0);
        multiples[kept[i]] = (along(vector) - rest) / along(columns[kept[i]]);
      }
      return multiples;
    };
    return { basis, kept, solve };
  }
}

/** Continues a fit from where the normal equations left it. */
export function finishByQr(from: Fitted, rows: Rows): Fitted & { standardErrors: (number | null)[] } {
  let best = from;
  for (let steps = 0; ; steps++) {
    const { expression, error } = best;
    const linearized = new LinearizedFit(expression, rows);
    // A step in all the constants can overshoot, and one in the linear ones cannot.
    const trials = [linearized.linear, [...linearized.start.keys()]].map((slots) =>
      measure(withValues(expression, linearized.step(slots)), rows),
    );
    const trial = minBy(trials, ({ error }) => error);
    if (steps === MAX_STEPS || !(trial.error < error * (1 - MIN_GAIN))) {
      return { ...best, standardErrors: linearized.standardErrors() };
    }
    best = trial;
  }
}
