// Multiple shooting: Levenberg-Marquardt on a system's constants and on the start of each segment.
// The starts are eliminated segment by segment, so time and memory grow only as the rows do.
import { sum } from '../../statistics.js';
import { clamped } from '../fitting/bounds.js';
import { descendJointly, leewayOf, normalPart, type Constraints, type Leeway, type Part } from '../fitting/joint.js';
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

export interface Rules extends Constraints {
  /** Each row's group, which has its own value of each constant that is not shared. Without it, all rows are one group. */
  groups?: Uint32Array;
  /** Only the starts are fitted. */
  isHeld?: boolean;
}

export interface Shot {
  /** With the first group's constants. */
  system: System;
  /** By group, and then by slot. */
  values: number[][];
  /** Each state's integrated value in every row. A segment's start is its first. */
  paths: Float64Array[];
  /** The geometric mean over the states of their mean squared weighted residuals, or the plain mean where uncertainties are given. */
  error: number;
}

interface Pass extends Shot {
  variances: number[];
  /** By segment and state, the lower triangle of the Gram matrix of the starts' columns, the constants' and the residual. */
  grams: Float64Array[][];
}

/** The normal equations of one group's constants, by their lower triangle. `diagonal` is as it was before the starts were eliminated. */
interface Normal {
  gram: number[];
  gradient: number[];
  diagonal: number[];
}

export class Shooting {
  private readonly flow: Flow;
  private readonly constants: number;
  /** The least size that each constant is taken to have, so that one near zero still gets a step. */
  private readonly sizes: number[];

  constructor(
    private readonly system: System,
    private readonly series: Series,
    private readonly accuracy: Accuracy,
    private readonly rules: Rules = {},
  ) {
    this.sizes = valuesIn(system).map((value) => Math.abs(value) || 1);
    this.constants = rules.isHeld ? 0 : this.sizes.length;
    this.flow = new Flow(system, series, 1 + series.states + this.constants, accuracy);
  }

  /** Starts each segment on `paths`. Undefined if the system cannot be integrated from there. */
  descend(
    paths: Float64Array[],
    { iterations, tolerance, goal = Infinity }: StoppingRule,
    work = Infinity,
    from = [valuesIn(this.system)],
  ): Shot | undefined {
    const end = meter.work + work;
    const { groups, bounds } = this.rules;
    const values = zeros(1 + (groups?.at(-1) ?? 0)).map((_, group) => clamped(from[group] ?? from[0], bounds));
    let best = this.pass(values, this.startsOn(paths));
    let damping = DAMPING.initial;
    for (let done = 1; best && done <= iterations && damping < DAMPING.most && meter.work < end; done++) {
      const trial = this.pass(...this.step(best, damping));
      const gain = trial ? 1 - trial.error / best.error : -1;
      if (gain > 0) best = trial!;
      if (Math.abs(gain) < tolerance) break;
      damping *= gain > 0 ? DAMPING.afterGain : DAMPING.afterFailure;
      if (gain > 0 && done >= STEPS_BEFORE_GIVING_UP && best.error * (1 - gain) ** (iterations - done) > goal) break;
    }
    return best && { system: best.system, values: best.values, paths: best.paths, error: best.error };
  }

  /** At an optimum, with the starts free. Each state's weighted residuals are taken to have the variance that is returned. */
  leeway({ values, paths }: Shot): { rank: number; parts: Leeway[]; variances: number[] } {
    const pass = this.pass(values, this.startsOn(paths))!;
    const variances = this.series.uncertainties ? pass.variances.map(() => 1) : pass.variances;
    const { normals } = this.reduce({ ...pass, variances }, RIDGE);
    const parts = this.partsOf(normals, values, 1 / MAX_INFLATION);
    return { ...leewayOf(parts, values, this.rules.groups && this.rules.shared), variances };
  }

  /** A constant is held where the starts and the earlier constants leave less than this share of its effect. */
  private partsOf(normals: Normal[], values: number[][], least = 0): Part[] {
    return normals.map(({ gram, gradient, diagonal }, group) => {
      const floors = diagonal.map((entry) => least * entry);
      return normalPart(new Cholesky(gram, this.constants, undefined, floors), gradient, values[group]);
    });
  }

  private groupOf(segment: number): number {
    return this.rules.groups?.[this.series.spans[segment][0]] ?? 0;
  }

  private startsOn(paths: Float64Array[]): number[][] {
    return this.series.spans.map(([from]) => this.system.map((_, state) => paths[state][from]));
  }

  private pass(values: number[][], starts: number[][]): Pass | undefined {
    const { flow, series, constants } = this;
    const { states, columns, weights, scales } = series;
    const { copies, state } = flow;
    const last = copies - 1;
    const shifts = zeros(last);
    const paths = scales.map(() => new Float64Array(timesOf(series).length));
    const line = new Float64Array(copies);
    const grams: Float64Array[][] = [];
    for (const [index, span] of series.spans.entries()) {
      values[this.groupOf(index)].forEach((value, slot) => {
        if (slot >= constants) return flow.setConstant(slot, value);
        shifts[states + slot] = SHIFT * Math.max(Math.abs(value), this.sizes[slot]);
        flow.setConstant(slot, value, 1 + states + slot, shifts[states + slot]);
      });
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
    if (series.uncertainties) variances.fill(sum(variances) / states);
    const error = Math.exp(sum(variances.map(Math.log)) / states);
    return error < Infinity
      ? { system: withConstants(this.system, values[0]), values, paths, error, variances, grams }
      : undefined;
  }

  /** The normal equations of the constants alone, and for each segment how its start follows from their step. */
  private reduce({ grams, variances, values }: Pass, damping: number): { normals: Normal[]; responses: number[][][] } {
    const { constants } = this;
    const { states } = this.series;
    const { copies } = this.flow;
    const normals = values.map(() => ({
      gram: zeros(constants ** 2),
      gradient: zeros(constants),
      diagonal: zeros(constants),
    }));
    const responses = grams.map((own, index) => {
      const { gram, gradient, diagonal } = normals[this.groupOf(index)];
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
    for (const { gram, diagonal } of normals)
      diagonal.forEach((entry, j) => (gram[j * constants + j] += damping * entry));
    return { normals, responses };
  }

  private step(from: Pass, damping: number): [values: number[][], starts: number[][]] {
    const { normals, responses } = this.reduce(from, Math.max(damping, RIDGE));
    const values = this.solve(normals, from.values);
    const starts = this.startsOn(from.paths).map((start, index) => {
      const group = this.groupOf(index);
      const step = zeros(this.constants).map((_, slot) => values[group][slot] - from.values[group][slot]);
      return start.map((value, i) =>
        step.reduce((moved, change, j) => moved - change * responses[index][j][i], value + responses[index].at(-1)![i]),
      );
    });
    return [values, starts];
  }

  private solve(normals: Normal[], from: number[][]): number[][] {
    const { groups, shared, bounds } = this.rules;
    if (groups || bounds)
      return descendJointly(this.partsOf(normals, from), from, { shared: groups && shared, bounds }).values;
    // A search has neither, and this is several times as fast.
    const step = new Cholesky(normals[0].gram, this.constants).solve(normals[0].gradient);
    return [from[0].map((value, slot) => value + (step[slot] ?? 0))];
  }
}
