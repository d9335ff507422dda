// Levenberg-Marquardt with variable projection: the linear constants are solved for at every trial point.
import { withValues, type Expression } from '../syntax/expression.js';
import { Cholesky, zeros } from '../numerics/linear-algebra.js';
import type { Rows } from '../numerics/rows.js';
import { dots, loops, sumOfSquares, type Strip } from '../numerics/simd/loops.js';
import { blocksOf, meter, Tape } from '../numerics/tape.js';

export interface Point {
  values: number[];
  /** The weighted sum of squares; infinite where the expression is undefined in some row. */
  error: number;
}

export interface Fitted {
  expression: Expression;
  error: number;
  /** What it pays for its shape between an input's levels, once `Levels` has judged it. */
  roughness?: number;
}

export interface Effort {
  iterations: number;
  /** Descent ends when a step gains less than this share of the error. */
  tolerance: number;
  /** Descent also ends when, at its present pace, it will not get below this error. */
  goal?: number;
}

export const ROUGH: Effort = { iterations: 30, tolerance: 1e-4 };
export const THOROUGH: Effort = { iterations: 400, tolerance: 1e-13 };

const QUICK_STEPS = 12;

export class LeastSquares {
  readonly tape: Tape;
  private readonly blocks: Rows[];
  private readonly all: number[];

  constructor(
    private readonly expression: Expression,
    private readonly rows: Rows,
  ) {
    this.tape = new Tape(expression);
    this.tape.findLinear();
    this.blocks = blocksOf(rows);
    this.all = this.tape.start.map((_, slot) => slot);
  }

  errorAt(values: number[]): number {
    let error = 0;
    for (const block of this.blocks) error += sumOfSquares(this.residualOn(block, values), block.count);
    return error < Infinity ? error : Infinity;
  }

  /** Replaces the linear constants by their best values. */
  project(start: number[]): Point {
    const { linear } = this.tape;
    const values = start.slice();
    if (linear.length === 0) return { values, error: this.errorAt(values) };
    let system = this.normalEquations(values, linear);
    if (system.error > 1e4) {
      // Against so large a residual the target would be lost in rounding.
      for (const slot of linear) values[slot] = 0;
      system = this.normalEquations(values, linear);
    }
    if (system.error === Infinity) return { values: start, error: Infinity };
    const { gram, gradient } = system;
    let { error } = system;
    let travel = 0;
    new Cholesky(gram, linear.length).solve(gradient).forEach((step, i) => {
      values[linear[i]] += step;
      error -= step * gradient[i];
      travel += Math.abs(step) * Math.sqrt(gram[i * linear.length + i]);
    });
    // The error that the equations predict saves a pass over the rows, unless too many of its digits have cancelled.
    return { values, error: error > 1e-12 && travel ** 2 < 100 * error ? error : this.errorAt(values) };
  }

  descend(start: number[], { iterations, tolerance, goal = Infinity }: Effort): Point {
    const size = start.length;
    let best = this.project(start);
    if (size === this.tape.linear.length && best.error > 1e-12) return best;
    const scales = zeros(size);
    let damping = 1e-4;
    for (let left = iterations; left > 0 && size > 0 && best.error > 1e-31 && best.error < Infinity;) {
      const { gram, gradient } = this.normalEquations(best.values, this.all);
      // A scale falls only slowly, or a constant whose effect is fading would run away.
      for (const slot of this.all) scales[slot] = Math.max(0.25 * scales[slot], gram[slot * size + slot]);
      for (const slot of this.tape.linear) scales[slot] = 0;
      const before = best.error;
      let rejected = 0;
      for (; left-- > 0; damping *= 4 * 2 ** rejected++) {
        const step = new Cholesky(
          gram,
          size,
          scales.map((scale) => scale * damping),
        ).solve(gradient);
        const promised = step.reduce((sum, change, slot) => sum + change * gradient[slot], 0);
        if (!(promised > 0.01 * tolerance * before)) return best;
        const trial = this.project(best.values.map((value, slot) => value + step[slot]));
        if (trial.error >= before) continue;
        best = trial;
        damping *= before - trial.error > 0.5 * promised ? 0.1 : 0.7;
        break;
      }
      const gain = 1 - best.error / before;
      if (gain < tolerance && (damping < 1e-5 || rejected > 0)) break;
      if (iterations - left > 3 && best.error * (1 - gain) ** left > goal) break;
    }
    return best;
  }

  /**
   * Gauss-Newton, for a start that is already close: one pass over the rows for each step, where `descend` takes two.
   * It gives nothing if the start's error is above `expected`, or if it does not converge quickly.
   */
  converge(start: number[], expected: number, tolerance: number): Point | undefined {
    let values = start;
    let [ceiling, lastPromised] = [expected, 0];
    for (let steps = 0; steps < QUICK_STEPS; steps++) {
      const { gram, gradient, error } = this.normalEquations(values, this.all);
      if (error < 1e-29) return { values, error };
      const factors = new Cholesky(gram, values.length);
      if (!(error < ceiling) || !this.all.every((slot) => factors.isDetermined(slot))) return undefined;
      const step = factors.solve(gradient);
      const promised = step.reduce((sum, change, slot) => sum + change * gradient[slot], 0);
      const next = values.map((value, slot) => value + step[slot]);
      // The gains shrink by about the same factor each time, which tells what this step will leave.
      if (promised * Math.min(1, promised / lastPromised || 0) < tolerance * error) {
        const last = this.errorAt(next);
        return last < error ? { values: next, error: last } : { values, error };
      }
      [values, ceiling, lastPromised] = [next, error, promised];
    }
    return undefined;
  }

  fitted({ values, error }: Point): Fitted {
    return { expression: withValues(this.expression, values), error };
  }

  /** The factors of JᵀJ, whose inverse times the noise's variance is the constants' covariance. */
  curvature(values: number[] = this.tape.start): Cholesky {
    return new Cholesky(this.normalEquations(values, this.all).gram, values.length);
  }

  /** Null for a constant that the data cannot tell from others, and for all when no row is to spare. */
  standardErrors(): (number | null)[] {
    const values = this.tape.start;
    const size = values.length;
    const { gram, error } = this.normalEquations(values, this.all);
    const factors = new Cholesky(gram, size);
    const entry = (i: number, j: number): number => gram[Math.max(i, j) * size + Math.min(i, j)];
    const repeats = this.all.filter((slot) => !factors.isDetermined(slot));
    const entangled = new Set(repeats);
    for (const repeat of repeats) {
      factors.solve(this.all.map((slot) => entry(slot, repeat))).forEach((share, slot) => {
        if (share ** 2 * entry(slot, slot) > 1e-8 * entry(repeat, repeat)) entangled.add(slot);
      });
    }
    const variance = error / (this.rows.count - size + repeats.length);
    return factors.inverse().map((row, slot) => {
      const standardError = Math.sqrt(variance * row[slot]);
      return Number.isFinite(standardError) && !entangled.has(slot) ? standardError : null;
    });
  }

  private residualOn(block: Rows, values: number[]): Strip {
    this.tape.run(block, values);
    meter.work += block.count + 300;
    return this.tape.residual(block.count);
  }

  private normalEquations(values: number[], slots: number[]): { gram: number[]; gradient: number[]; error: number } {
    const size = slots.length;
    const gram = zeros(size * size);
    const gradient = zeros(size);
    const products = zeros(size + 1);
    let error = 0;
    for (const block of this.blocks) {
      const { count } = block;
      const columns = [this.residualOn(block, values)];
      error += sumOfSquares(columns[0], count);
      if (!(error < Infinity)) return { gram, gradient, error: Infinity };
      this.tape.differentiate(count, slots === this.all ? 1 : 2);
      for (const slot of slots) columns.push(this.tape.column(slot, count));
      for (let i = 0; i < size; i++) {
        const column = columns[i + 1];
        dots(column, columns, i + 2, count, products);
        if (!(products[i + 1] < Infinity)) {
          // A kink, or a branch that is not taken, has no slope to follow.
          loops.finite(count, column.at, column.at);
          dots(column, columns, i + 2, count, products);
        }
        gradient[i] += products[0];
        for (let j = 0; j <= i; j++) gram[i * size + j] += products[j + 1];
      }
      meter.work += 0.0625 * size * (size + 3) * count + 1500;
    }
    return { gram, gradient, error };
  }
}

/** Fits the constants, starting from the values that they have. */
export function polish(expression: Expression, rows: Rows, effort: Effort): Fitted {
  const problem = new LeastSquares(expression, rows);
  return problem.fitted(problem.descend(problem.tape.start, effort));
}

/** The error with the constants as they are. */
export function measure(expression: Expression, rows: Rows): Fitted {
  const problem = new LeastSquares(expression, rows);
  return { expression, error: problem.errorAt(problem.tape.start) };
}
