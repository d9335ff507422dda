// Levenberg-Marquardt by QR, for several groups of rows that may share constants. Each group's own constants are eliminated
// first, so the work grows only with the rows. Normal equations are several times faster, but lose half the digits, and so
// cannot tell apart the constants of a line in Julian dates, or of a cubic in years.
import { sum } from '../../statistics.js';
import { ON_CONSTANT } from '../numerics/kernels.js';
import { dot, extendBasis, projectOut, zeros, type Cholesky } from '../numerics/linear-algebra.js';
import type { Rows } from '../numerics/rows.js';
import { blocksOf } from '../numerics/tape.js';
import type { Expression } from '../syntax/expression.js';
import { clamped, isBlocked, type Bounds } from './bounds.js';
import { LeastSquares, type StoppingRule } from './least-squares.js';

/** One group's share of a least-squares problem. All parts have the same slots. */
export interface Part {
  /** The number of residuals. */
  count: number;
  /** The slots in which the predictions are jointly linear, if any are known. */
  linear?: number[];
  /** The weighted sum of squares; infinite where the model is undefined. */
  errorAt(values: number[]): number;
  /** By slot, the derivatives of the weighted predictions; then the weighted measured − predicted. The caller overwrites them. */
  linearize(values: number[]): { columns: Float64Array[]; residual: Float64Array };
}

export interface Constraints {
  /** The slots that have one value in all parts. */
  shared?: number[];
  bounds?: Bounds;
}

export interface JointPoint {
  /** By part, and then by slot. */
  values: number[][];
  error: number;
}

/** How far one part's constants can move, for residuals of variance 1. */
export interface Leeway {
  /** Independent moves, each by slot. Their outer products add up to the covariance. */
  axes: number[][];
  /** Sets of slots that can change together, or alone, with no effect on the fit. */
  confounded: number[][];
}

/** Close to the limit of float64, for constants that are reported. */
export const FINAL: StoppingRule = { iterations: 100, tolerance: 1e-12 };
/** Marquardt's λ, for columns of length 1. The first step is Gauss-Newton's, with none. */
const DAMPING = { least: 1e-10, most: 1e8, afterFailure: 30, afterSuccess: 0.05 };
/** A shared column that keeps less than this share of its square beside a part's own columns keeps only rounding error. */
const NEGLIGIBLE_REMAINDER = 1e-22;
/** A constant cannot be told from a redundant one if it supplies more than this share of that one's effect. */
const CONFOUNDED_SHARE = 1e-8;

const square = (vector: Float64Array): number => dot(vector, vector, vector.length);

/** An equation on some rows. */
export function partOf(expression: Expression, rows: Rows): Part {
  const problem = new LeastSquares(expression, rows);
  const { tape } = problem;
  return {
    count: rows.count,
    linear: tape.linear,
    errorAt: (values) => problem.errorAt(values),
    linearize(values) {
      const columns = values.map(() => new Float64Array(rows.count));
      const residual = new Float64Array(rows.count);
      let at = 0;
      for (const block of blocksOf(rows)) {
        const { count } = block;
        tape.run(block, values);
        residual.set(tape.residual(count).values.subarray(0, count), at);
        tape.differentiate(count, ON_CONSTANT);
        columns.forEach((column, slot) => column.set(tape.column(slot, count).values.subarray(0, count), at));
        at += count;
      }
      return { columns, residual };
    },
  };
}

/** A linear problem that is known by its normal equations at `origin`. Its error is true but for a constant. */
export function normalPart(factors: Cholesky, gradient: number[], origin: number[]): Part {
  const columns = factors.columns();
  const best = factors.solve(gradient);
  const residualAt = (values: number[]): Float64Array =>
    Float64Array.from(origin, (_, row) =>
      sum(columns.map((column, slot) => column[row] * (best[slot] - (values[slot] - origin[slot])))),
    );
  return {
    count: origin.length,
    // With the constant, a descent ends at a gain that is small beside one residual's variance.
    errorAt: (values) => 1 + square(residualAt(values)),
    linearize: (values) => ({ columns: columns.map((column) => column.slice()), residual: residualAt(values) }),
  };
}

/** Scales a column to length 1, and gives the length that it had, even where the square of that would overflow. */
function normalize(column: Float64Array): number {
  let largest = 0;
  for (let i = 0; i < column.length; i++) {
    // A kink, or a branch that is not taken, has no slope to follow.
    if (!Number.isFinite(column[i])) column[i] = 0;
    largest = Math.max(largest, Math.abs(column[i]));
  }
  if (largest === 0) return 0;
  for (let i = 0; i < column.length; i++) column[i] /= largest;
  const length = Math.sqrt(square(column));
  for (let i = 0; i < column.length; i++) column[i] /= length;
  return largest * length;
}

/** Short columns with the same products as the given ones, which are overwritten: R, by modified Gram-Schmidt. */
function compressed(columns: Float64Array[]): Float64Array[] {
  const short = columns.map(() => new Float64Array(columns.length));
  columns.forEach((column, k) => {
    short[k][k] = normalize(column);
    for (let j = k + 1; j < columns.length; j++) {
      const later = columns[j];
      const along = (short[j][k] = dot(column, later, column.length));
      for (let i = 0; i < column.length; i++) later[i] -= along * column[i];
    }
  });
  return short;
}

/** Least squares in some of the columns. One whose effect repeats that of earlier ones is held as it is. */
class Factors {
  readonly basis: Float64Array[] = [];
  readonly kept: number[] = [];

  constructor(
    private readonly columns: Float64Array[],
    private readonly slots: number[],
  ) {
    for (const slot of slots) {
      extendBasis(this.basis, columns[slot]);
      if (this.basis.length > this.kept.length) this.kept.push(slot);
    }
  }

  /** By slot, the multiples of the kept columns whose sum is nearest to a vector. */
  solve(vector: Float64Array): number[] {
    const { basis, kept, columns } = this;
    const multiples = zeros(columns.length);
    for (let i = kept.length - 1; i >= 0; i--) {
      let rest = dot(basis[i], vector, vector.length);
      for (const slot of kept.slice(i + 1)) rest -= multiples[slot] * dot(basis[i], columns[slot], vector.length);
      multiples[kept[i]] = rest / dot(basis[i], columns[kept[i]], vector.length);
    }
    return multiples;
  }

  axes(): number[][] {
    return this.basis.map((axis) => this.solve(axis));
  }

  /** Moves that change no prediction. */
  idleMoves(): number[][] {
    const dependent = this.slots.filter((slot) => !this.kept.includes(slot));
    return dependent.map((slot) => this.solve(this.columns[slot]).with(slot, -1));
  }
}

/** All parts, linearised at one point. Columns are short, and are counted in units that make their lengths about 1. */
class Linearization {
  private readonly parts: { columns: Float64Array[]; residual: Float64Array; units: number[] }[];
  private readonly slots: number[];

  constructor(
    parts: Part[],
    private readonly values: number[][],
    private readonly shared: number[],
  ) {
    this.slots = [...values[0].keys()];
    this.parts = parts.map((part, at) => {
      const { columns, residual } = part.linearize(values[at]);
      const units = columns.map(normalize);
      const short = compressed([...columns, residual]);
      return { residual: short.pop()!, columns: short, units };
    });
    for (const slot of shared) {
      const unit = this.parts.reduce((most, { units }) => Math.max(most, units[slot]), 0);
      for (const { columns, units } of this.parts) {
        columns[slot] = columns[slot].map((entry) => entry * (units[slot] / unit || 0));
        units[slot] = unit;
      }
    }
  }

  /** The constants after a step in the `free` slots, and the gain that is predicted. Linear ones are not damped. */
  step(free: number[], linear: number[], damping: number, bounds?: Bounds): { values: number[][]; gain: number } {
    const { parts, shared, values } = this;
    const slopes = parts.map(({ columns, residual }) => columns.map((column) => dot(column, residual, column.length)));
    for (const slot of shared) {
      const total = sum(slopes.map((slope) => slope[slot]));
      for (const slope of slopes) slope[slot] = total;
    }
    const { common, rest, own } = this.eliminate(
      (at) => free.filter((slot) => !bounds || !isBlocked(values[at][slot], slopes[at][slot], bounds[slot])),
      this.slots.map((slot) => (linear.includes(slot) && !bounds ? 0 : damping)),
    );
    const together = common.solve(rest);
    let gain = 0;
    const next = own.map(({ factors, residual, follow }, at) => {
      const alone = factors.solve(residual);
      const move = follow(together).map((change, slot) => change + alone[slot]);
      for (const slot of free) gain += move[slot] * slopes[at][slot] * (shared.includes(slot) ? 1 / parts.length : 1);
      return clamped(
        this.inConstants(move, at).map((change, slot) => values[at][slot] + change),
        bounds,
      );
    });
    return { values: next, gain };
  }

  leeway(): { rank: number; parts: Leeway[] } {
    const { common, own } = this.eliminate(() => this.slots, zeros(this.slots.length));
    const [axes, idle] = [common.axes(), common.idleMoves()];
    return {
      rank: common.kept.length + sum(own.map(({ factors }) => factors.kept.length)),
      parts: own.map(({ factors, follow }, at) => ({
        axes: [...factors.axes(), ...axes.map(follow)].map((axis) => this.inConstants(axis, at)),
        confounded: [...factors.idleMoves(), ...idle.map(follow)].map((move) =>
          this.slots.filter((slot) => move[slot] ** 2 > CONFOUNDED_SHARE),
        ),
      })),
    };
  }

  private inConstants(move: number[], at: number): number[] {
    return move.map((change, slot) => change / (this.parts[at].units[slot] || 1));
  }

  /**
   * Takes out of each part what its own constants can explain. That leaves `common` and `rest`, a problem in the shared
   * ones. `follow` adds to a move of those the best answer of a part's own.
   */
  private eliminate(
    freeIn: (at: number) => number[],
    damping: number[],
  ): {
    common: Factors;
    rest: Float64Array;
    own: { factors: Factors; residual: Float64Array; follow: (move: number[]) => number[] }[];
  } {
    const { parts, shared, slots } = this;
    const height = 2 * slots.length + 1;
    const stack = (): Float64Array => new Float64Array(shared.length > 0 ? height * parts.length : 0);
    const [stacks, rest] = [slots.map(stack), stack()];
    const padded = (vector: Float64Array): Float64Array => {
      const longer = new Float64Array(height);
      longer.set(vector);
      return longer;
    };
    const own = parts.map((part, at) => {
      const [columns, residual] = [part.columns.map(padded), padded(part.residual)];
      for (const slot of slots)
        if (at === 0 || !shared.includes(slot)) columns[slot][slots.length + 1 + slot] = Math.sqrt(damping[slot]);
      const factors = new Factors(
        columns,
        freeIn(at).filter((slot) => !shared.includes(slot)),
      );
      const pass = (vector: Float64Array, to: Float64Array): void => {
        const remainder = vector.slice();
        projectOut(remainder, factors.basis);
        if (square(remainder) > NEGLIGIBLE_REMAINDER * square(vector)) to.set(remainder, at * height);
      };
      for (const slot of shared) pass(columns[slot], stacks[slot]);
      if (shared.length > 0) pass(residual, rest);
      const answers = shared.map((slot) => factors.solve(columns[slot]));
      const follow = (move: number[]): number[] =>
        move.map((change, slot) => change - sum(shared.map((other, i) => answers[i][slot] * move[other])));
      return { factors, residual, follow };
    });
    const free = freeIn(0).filter((slot) => shared.includes(slot));
    return { common: new Factors(stacks, free), rest, own };
  }
}

function pointAt(parts: Part[], values: number[][]): JointPoint {
  return { values, error: sum(parts.map((part, at) => part.errorAt(values[at]))) };
}

/** Replaces the linear constants by their best values, where that lowers the error. */
export function projectJointly(
  parts: Part[],
  values: number[][],
  { shared = [], bounds }: Constraints = {},
): JointPoint {
  const { linear = [] } = parts[0];
  const from = pointAt(parts, values);
  if (linear.length === 0 || from.error === Infinity) return from;
  const to = pointAt(parts, new Linearization(parts, values, shared).step(linear, linear, 0, bounds).values);
  return to.error < from.error ? to : from;
}

/** Minimises the sum of the parts' errors. Shared constants start from their values in the first part. */
export function descendJointly(
  parts: Part[],
  starts: number[][],
  constraints: Constraints = {},
  { iterations, tolerance }: StoppingRule = FINAL,
): JointPoint {
  const { shared = [], bounds } = constraints;
  const tied = starts.map((start) => start.map((value, slot) => (shared.includes(slot) ? starts[0][slot] : value)));
  let best = pointAt(
    parts,
    tied.map((values) => clamped(values, bounds)),
  );
  const slots = [...starts[0].keys()];
  for (let left = iterations, damping = 0; left > 0 && best.error > 0 && best.error < Infinity;) {
    const linearization = new Linearization(parts, best.values, shared);
    const before = best.error;
    for (; ; damping = Math.max(DAMPING.least, damping * DAMPING.afterFailure)) {
      const { values, gain } = linearization.step(slots, parts[0].linear ?? [], damping, bounds);
      if (left-- <= 0 || damping > DAMPING.most || !(gain > tolerance * before)) return best;
      const plain = pointAt(parts, values);
      const trial = plain.error < before ? plain : projectJointly(parts, values, constraints);
      if (trial.error >= before) continue;
      best = trial;
      break;
    }
    damping *= DAMPING.afterSuccess;
  }
  return best;
}

/** At an optimum. `rank` counts the constants that the rows determine, so the degrees of freedom are the rows less it. */
export function leewayOf(parts: Part[], values: number[][], shared: number[] = []): { rank: number; parts: Leeway[] } {
  return new Linearization(parts, values, shared).leeway();
}
