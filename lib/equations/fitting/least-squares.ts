// Levenberg-Marquardt with variable projection: the linear constants are solved for at every trial point.
import { ON_CONSTANT, ON_LINEAR_CONSTANT } from '../numerics/kernels.js';
import { withValues, type Expression } from '../syntax/expression.js';
import { Cholesky, zeros } from '../numerics/linear-algebra.js';
import type { Rows } from '../numerics/rows.js';
import { dots, loops, sumOfSquares, type Vector } from '../numerics/simd/loops.js';
import { blocksOf, meter, Tape } from '../numerics/tape.js';
import { boundedStep, clamped, isBlocked, type Bounds } from './bounds.js';

export interface Point {
  values: number[];
  /** The weighted sum of squares; infinite where the expression is undefined in some row. */
  error: number;
}

export interface Fitted {
  expression: Expression;
  error: number;
  /** The penalty for its shape between an input's levels, once `Levels` has judged it. */
  roughness?: number;
}

export interface StoppingRule {
  iterations: number;
  /** Descent ends when a step gains less than this share of the error. */
  tolerance: number;
  /** Descent also ends when, at its present pace, it will not get below this error. */
  goal?: number;
}

/** Enough to tell one optimum from another. */
export const ROUGH: StoppingRule = { iterations: 30, tolerance: 1e-4 };
/** For constants that are reported. */
export const THOROUGH: StoppingRule = { iterations: 400, tolerance: 1e-13 };

// Rows are normalised so that the best constant has an error of 1, which gives these errors a fixed meaning.
/** An error that rounding alone can leave in a long equation: residuals of a few hundred units in the last place. */
export const EXACT_ERROR = 1e-26;
/** Residuals of about ten units in the last place, which a Gauss-Newton step cannot reliably lower. */
const CONVERGED_ERROR = 1e-29;
/** Residuals of about one unit in the last place, which no step can lower. */
const SMALLEST_ERROR = 1e-31;
/** Normal equations lose half the digits, so a smaller error than this is measured anew and refined. */
const NORMAL_EQUATIONS_FLOOR = 1e-12;
/** Against a larger error the target would be lost in rounding, so the linear constants start again from zero. */
const HUGE_ERROR = 1e4;
/** The error that normal equations predict is trusted while the step's square is within this multiple of it. */
const MAX_CANCELLATION = 100;

/** Marquardt's λ, as a multiple of each constant's curvature. */
const DAMPING = {
  /** Small, since most fits start near an optimum. */
  initial: 1e-4,
  /** Below this a step is in effect Gauss-Newton's, so a small gain means convergence and not a cautious step. */
  negligible: 1e-5,
  /** The factors after a step that gains over half of what was predicted, after one that gains less, and after one that fails. */
  afterGood: 0.1,
  afterPoor: 0.7,
  afterFailure: 4,
};
/** A constant's scale keeps at least this share at each step, or one whose effect is fading would run away. */
const SCALE_DECAY = 0.25;
/** A step is not tried if it is predicted to gain less than this share of the tolerance. */
const MIN_PREDICTED_GAIN = 0.01;
/** The first few steps say little about the pace of a descent. */
const STEPS_BEFORE_GIVING_UP = 3;
/** A start that needs more was not close, and is better served by damping. */
const MAX_GAUSS_NEWTON_STEPS = 12;

export class LeastSquares {
  readonly tape: Tape;
  private readonly blocks: Rows[];
  private readonly all: number[];

  constructor(
    readonly expression: Expression,
    readonly rows: Rows,
    readonly bounds?: Bounds,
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
  project(given: number[]): Point {
    const { bounds } = this;
    const { linear } = this.tape;
    const start = clamped(given, bounds);
    const values = start.slice();
    if (linear.length === 0) return { values, error: this.errorAt(values) };
    let system = this.normalEquations(values, linear);
    if (system.error > HUGE_ERROR) {
      for (const slot of linear) values[slot] = 0;
      system = this.normalEquations(values, linear);
    }
    if (system.error === Infinity) return { values: start, error: Infinity };
    const { gram, gradient } = system;
    if (bounds) {
      const room = linear.map((slot): Bounds[number] => [
        bounds[slot][0] - values[slot],
        bounds[slot][1] - values[slot],
      ]);
      boundedStep(gram, gradient, room).forEach((step, i) => (values[linear[i]] += step));
      const within = clamped(values, bounds);
      return { values: within, error: this.errorAt(within) };
    }
    let { error } = system;
    let stepLength = 0;
    new Cholesky(gram, linear.length).solve(gradient).forEach((step, i) => {
      values[linear[i]] += step;
      error -= step * gradient[i];
      stepLength += Math.abs(step) * Math.sqrt(gram[i * linear.length + i]);
    });
    // The error that the equations predict saves a pass over the rows, unless too many of its digits have cancelled.
    return {
      values,
      error:
        error > NORMAL_EQUATIONS_FLOOR && stepLength ** 2 < MAX_CANCELLATION * error ? error : this.errorAt(values),
    };
  }

  /** Levenberg-Marquardt from `start`. Only the nonlinear constants are damped. */
  descend(start: number[], { iterations, tolerance, goal = Infinity }: StoppingRule): Point {
    const size = start.length;
    let best = this.project(start);
    if (size === this.tape.linear.length && best.error > NORMAL_EQUATIONS_FLOOR) return best;
    const scales = zeros(size);
    let damping = DAMPING.initial;
    for (let left = iterations; left > 0 && size > 0 && best.error > SMALLEST_ERROR && best.error < Infinity;) {
      const { gram, gradient } = this.normalEquations(best.values, this.all);
      for (const slot of this.all) scales[slot] = Math.max(SCALE_DECAY * scales[slot], gram[slot * size + slot]);
      for (const slot of this.tape.linear) scales[slot] = 0;
      // An infinite scale holds a constant where it is.
      const held = this.bounds?.map((ends, slot) => isBlocked(best.values[slot], gradient[slot], ends));
      const before = best.error;
      let rejected = 0;
      for (; left-- > 0; damping *= DAMPING.afterFailure * 2 ** rejected++) {
        const step = new Cholesky(
          gram,
          size,
          scales.map((scale, slot) => (held?.[slot] ? Infinity : scale * damping)),
        ).solve(gradient);
        const predictedGain = step.reduce((sum, change, slot) => sum + change * gradient[slot], 0);
        if (!(predictedGain > MIN_PREDICTED_GAIN * tolerance * before)) return best;
        const trial = this.project(best.values.map((value, slot) => value + step[slot]));
        if (trial.error >= before) continue;
        best = trial;
        damping *= before - trial.error > 0.5 * predictedGain ? DAMPING.afterGood : DAMPING.afterPoor;
        break;
      }
      const gain = 1 - best.error / before;
      if (gain < tolerance && (damping < DAMPING.negligible || rejected > 0)) break;
      if (iterations - left > STEPS_BEFORE_GIVING_UP && best.error * (1 - gain) ** left > goal) break;
    }
    return best;
  }

  /**
   * Gauss-Newton, for a start that is already close: one pass over the rows for each step, where `descend` takes two.
   * It gives nothing if the start's error is above `expected`, or if it does not converge quickly.
   */
  converge(start: number[], expected: number, tolerance: number): Point | undefined {
    let values = start;
    let [ceiling, lastPredictedGain] = [expected, 0];
    for (let steps = 0; steps < MAX_GAUSS_NEWTON_STEPS; steps++) {
      const { gram, gradient, error } = this.normalEquations(values, this.all);
      if (error < CONVERGED_ERROR) return { values, error };
      const factors = new Cholesky(gram, values.length);
      if (!(error < ceiling) || !this.all.every((slot) => factors.isDetermined(slot))) return undefined;
      const step = factors.solve(gradient);
      const predictedGain = step.reduce((sum, change, slot) => sum + change * gradient[slot], 0);
      const next = values.map((value, slot) => value + step[slot]);
      // The gains shrink by about the same factor each time, which tells what this step will leave.
      if (predictedGain * Math.min(1, predictedGain / lastPredictedGain || 0) < tolerance * error) {
        const last = this.errorAt(next);
        return last < error ? { values: next, error: last } : { values, error };
      }
      [values, ceiling, lastPredictedGain] = [next, error, predictedGain];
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

  private residualOn(block: Rows, values: number[]): Vector {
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
      this.tape.differentiate(count, slots === this.all ? ON_CONSTANT : ON_LINEAR_CONSTANT);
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
export function polish(expression: Expression, rows: Rows, stopping: StoppingRule): Fitted {
  const problem = new LeastSquares(expression, rows);
  return problem.fitted(problem.descend(problem.tape.start, stopping));
}

/** The error with the constants as they are. */
export function measure(expression: Expression, rows: Rows): Fitted {
  const problem = new LeastSquares(expression, rows);
  return { expression, error: problem.errorAt(problem.tape.start) };
}
