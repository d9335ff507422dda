// Multiple shooting: Levenberg-Marquardt on a system's constants and on the start of each segment.
// The starts are eliminated segment by segment, so time and memory grow only as the rows do.
import { sum } from '../../statistics.js';
import type { StoppingRule } from '../fitting/least-squares.js';
import { Cholesky, zeros } from '../numerics/linear-algebra.js';
import { meter } from '../numerics/tape.js';
import { Flow, type Accuracy } from './integration.js';
import { rowsIn, timesOf, type Series } from './series.js';
import { valuesIn, withConstants, type System } from './system.js';

/** A finite difference's relative step, near the square root of float64's precision. */
const SHIFT = 1e-7;
/** Marquardt's λ, its factors after a step that gains and one that fails, and the value at which descent gives up. */
const DAMPING = { initial: 1e-5, afterGain: 0.1, afterFailure: 30, most: 1e4 };
/** Finite differences leave about this share of a column's square as rounding, so it is added to each. */
const RIDGE = 1e-13;
/** A constant whose variance the others inflate by more than this cannot be told from them. */
const MAX_INFLATION = 1e10;
/** The first steps say little about the pace of a descent. */
const STEPS_BEFORE_GIVING_UP = 2;

export interface Shot {
  system: System;
  /** Each state's integrated value in every row. A segment's start is its first. */
  paths: Float64Array[];
  /** The geometric mean over the states of their mean squared weighted residuals. */
  error: number;
}

interface Pass extends Shot {
  variances: number[];
  /** By segment and state, the lower triangle of the Gram matrix of the starts' columns, the constants' and the residual. */
  grams: Float64Array[][];
}

export class Shooting {
  private readonly flow: Flow;
  private readonly constants: number;
  /** The least size that each constant is taken to have, so that one near zero still gets a step. */
  private readonly sizes: number[];

  /** With `isHeld`, only the starts are fitted. */
  constructor(
    private readonly system: System,
    private readonly series: Series,
    private readonly accuracy: Accuracy,
    isHeld = false,
  ) {
    this.sizes = valuesIn(system).map((value) => Math.abs(value) || 1);
    this.constants = isHeld ? 0 : this.sizes.length;
    this.flow = new Flow(system, series, 1 + series.states + this.constants, accuracy);
  }

  /** Starts each segment on `paths`. Undefined if the system cannot be integrated from there. */
  descend(
    paths: Float64Array[],
    { iterations, tolerance, goal = Infinity }: StoppingRule,
    work = Infinity,
  ): Shot | undefined {
    const end = meter.work + work;
    let best = this.pass(valuesIn(this.system), this.startsOn(paths));
    let damping = DAMPING.initial;
    for (let done = 1; best && done <= iterations && damping < DAMPING.most && meter.work < end; done++) {
      const trial = this.pass(...this.step(best, damping));
      const gain = trial ? 1 - trial.error / best.error : -1;
      if (gain > 0) best = trial!;
      if (Math.abs(gain) < tolerance) break;
      damping *= gain > 0 ? DAMPING.afterGain : DAMPING.afterFailure;
      if (gain > 0 && done >= STEPS_BEFORE_GIVING_UP && best.error * (1 - gain) ** (iterations - done) > goal) break;
    }
    return best && { system: best.system, paths: best.paths, error: best.error };
  }

  /** Of the constants at their present values, with the starts free. Null in the row and column of one that is not determined. */
  covariance(paths: Float64Array[]): (number | null)[][] {
    const { constants, series } = this;
    const pass = this.pass(valuesIn(this.system), this.startsOn(paths));
    if (!pass) return zeros(constants).map((_, __, row) => row.map(() => null));
    const { gram, diagonal } = this.reduce(pass, RIDGE);
    const factors = new Cholesky(gram, constants);
    const inverse = factors.inverse();
    const count = rowsIn(series.spans) * series.states;
    const freedom = count - constants - series.spans.length * series.states;
    const isKnown = (i: number): boolean =>
      freedom > 0 && factors.isDetermined(i) && inverse[i][i] * diagonal[i] < MAX_INFLATION;
    return inverse.map((row, i) =>
      row.map((entry, j) => (isKnown(i) && isKnown(j) ? (entry * count) / freedom : null)),
    );
  }

  private startsOn(paths: Float64Array[]): number[][] {
    return this.series.spans.map(([from]) => this.system.map((_, state) => paths[state][from]));
  }

  private pass(values: number[], starts: number[][]): Pass | undefined {
    const { flow, series, constants } = this;
    const { states, columns, weights, scales } = series;
    const { copies, state } = flow;
    const last = copies - 1;
    const shifts = zeros(last);
    values.forEach((value, slot) => {
      if (slot >= constants) return flow.setConstant(slot, value);
      shifts[states + slot] = SHIFT * Math.max(Math.abs(value), this.sizes[slot]);
      flow.setConstant(slot, value, 1 + states + slot, shifts[states + slot]);
    });
    const paths = scales.map(() => new Float64Array(timesOf(series).length));
    const line = new Float64Array(copies);
    const grams: Float64Array[][] = [];
    for (const [index, span] of series.spans.entries()) {
      starts[index].forEach((start, i) => {
        shifts[i] = SHIFT * (Math.abs(start) + 1 / weights[i][span[0]]);
        state.fill(start, i * copies, (i + 1) * copies)[i * copies + 1 + i] += shifts[i];
      });
      const own = scales.map(() => new Float64Array(copies * copies));
      const reached = flow.follow(span, (row) => {
        for (let i = 0; i < states; i++) {
          const value = (paths[i][row] = state[i * copies]);
          const weight = weights[i][row];
          const gram = own[i];
          // A copy that has left the domain has no slope to follow.
          for (let k = 0; k < last; k++) line[k] = (weight * (state[i * copies + 1 + k] - value)) / shifts[k] || 0;
          line[last] = weight * (columns[i][row] - value);
          for (let j = 0; j < copies; j++) for (let k = 0; k <= j; k++) gram[j * copies + k] += line[j] * line[k];
        }
      });
      meter.work += (span[1] - span[0]) * states * copies * (copies + 5) + 5000;
      if (!reached) return undefined;
      grams.push(own);
    }
    const count = rowsIn(series.spans);
    // No fit is closer than its integration.
    const variances = scales.map(
      (scale, i) =>
        sum(grams.map((own) => own[i].at(-1)!)) / count + (this.accuracy.tolerance * scale * weights[i][0]) ** 2,
    );
    const error = Math.exp(sum(variances.map(Math.log)) / states);
    return error < Infinity
      ? { system: withConstants(this.system, values), paths, error, variances, grams }
      : undefined;
  }

  /** The normal equations of the constants alone, and for each segment how its start follows from their step. */
  private reduce(
    { grams, variances }: Pass,
    damping: number,
  ): { gram: number[]; gradient: number[]; diagonal: number[]; responses: number[][][] } {
    const { constants } = this;
    const { states } = this.series;
    const { copies } = this.flow;
    const [gram, gradient, diagonal] = [zeros(constants ** 2), zeros(constants), zeros(constants)];
    const responses = grams.map((own) => {
      const entry = (j: number, k: number): number => {
        let total = 0;
        for (let i = 0; i < states; i++) total += own[i][Math.max(j, k) * copies + Math.min(j, k)] / variances[i];
        return total;
      };
      const block = zeros(states ** 2).map((_, at) => entry(Math.floor(at / states), at % states));
      const factors = new Cholesky(
        block,
        states,
        zeros(states).map((_, i) => damping * entry(i, i)),
      );
      // One for each constant, and the last for the residual.
      const links = zeros(constants + 1).map((_, j) => zeros(states).map((_, i) => entry(states + j, i)));
      const solved = links.map((link) => factors.solve(link));
      const left = (j: number, k: number): number =>
        links[j].reduce((rest, link, i) => rest - link * solved[k][i], entry(states + j, states + k));
      for (let j = 0; j < constants; j++) {
        diagonal[j] += entry(states + j, states + j);
        gradient[j] += left(j, constants);
        for (let k = 0; k <= j; k++) gram[j * constants + k] += left(j, k);
      }
      return solved;
    });
    diagonal.forEach((entry, j) => (gram[j * constants + j] += damping * entry));
    return { gram, gradient, diagonal, responses };
  }

  private step(from: Pass, damping: number): [values: number[], starts: number[][]] {
    const { gram, gradient, responses } = this.reduce(from, Math.max(damping, RIDGE));
    const step = new Cholesky(gram, this.constants).solve(gradient);
    return [
      valuesIn(from.system).map((value, slot) => value + (step[slot] ?? 0)),
      this.startsOn(from.paths).map((start, index) =>
        start.map((value, i) =>
          step.reduce(
            (moved, change, j) => moved - change * responses[index][j][i],
            value + responses[index].at(-1)![i],
          ),
        ),
      ),
    ];
  }
}
