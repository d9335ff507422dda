// A fitted equation's values in new rows, with their intervals.
import { mean, minBy, sum } from '../statistics.js';
import { rowsByGroup } from './fitting/groups.js';
import { noiseOf, type Noise } from './fitting/inference.js';
import { leewayOf, partOf, type Leeway } from './fitting/joint.js';
import { rangeOf, type Column, type Rows } from './numerics/rows.js';
import { valuesOf } from './numerics/tape.js';
import { constantsOf, inputsOf, type Expression } from './syntax/expression.js';

/** All that predictions need, as plain JSON. */
export interface Curve {
  tree: Expression;
  /** Of each input, in the rows that were fitted. */
  ranges: [low: number, high: number][];
  /** Null where no row was to spare for measuring the noise. */
  spread: {
    /** Independent errors of the constants, each by slot. */
    axes: number[][];
    scatter: Scatter;
    /** Half of a 95% interval, in standard errors. */
    quantile: number;
  } | null;
}

/** A measurement's standard deviation is the hypotenuse of a floor and of a share of its value. */
export interface Scatter {
  floor: number;
  share: number;
}

/** Each has one item for each row, which is not finite where it is unknown. */
export interface Prediction {
  values: Float64Array;
  /** Half of the 95% interval for the equation's value, and of that for a new measurement. */
  curveMargins: Float64Array;
  rowMargins: Float64Array;
  /** The inputs that lie outside the range that the equation was fitted on. */
  outside: number[][];
}

/** The ratios of a scatter's floor to its share are tried in half decades, this far on each side of the usual value. */
const HALF_DECADES = 16;

/** The likeliest scatter for deviations of these sizes, at these values. */
export function scatterOf(values: Float64Array, deviations: Float64Array): Scatter {
  const usual = mean([...values.map(Math.abs)]) || 1;
  const knees = Array.from({ length: 2 * HALF_DECADES + 1 }, (_, i) => usual * 10 ** ((HALF_DECADES - i) / 2));
  const trials = knees.map((knee) => {
    let [squares, logarithms] = [0, 0];
    values.forEach((value, row) => {
      const variance = 1 + (value / knee) ** 2;
      squares += deviations[row] ** 2 / variance / values.length;
      logarithms += Math.log(variance) / values.length;
    });
    return { floor: Math.sqrt(squares), knee, cost: Math.log(squares) + logarithms };
  });
  const { floor, knee } = minBy(trials, ({ cost }) => cost);
  return { floor, share: floor / knee };
}

/** `tree` was fitted to `rows`, whose weights and `noise` give each row's standard deviation. */
export function curveOf(tree: Expression, rows: Rows, { axes }: Leeway, { deviation, quantile }: Noise): Curve {
  const { inputs, count, target, weights } = rows;
  const ranges = inputs.map(rangeOf);
  if (!Number.isFinite(deviation)) return { tree, ranges, spread: null };
  const isEven = weights.every((weight) => weight === weights[0]);
  const scatter = isEven
    ? { floor: deviation / weights[0], share: 0 }
    : scatterOf(
        rows.variance === undefined ? target : valuesOf(tree, inputs, count),
        weights.map((weight) => deviation / weight),
      );
  return {
    tree,
    ranges,
    spread: { axes: axes.map((axis) => axis.map((move) => move * deviation)), scatter, quantile },
  };
}

/** For one equation at its optimum in each of some sets of rows, which have one residual variance. `widening` multiplies its constants' errors. */
export function leewayIn(
  members: { tree: Expression; rows: Rows }[],
  shared: number[],
  widening: number,
): { leeways: Leeway[]; noise: Noise } {
  const parts = members.map(({ tree, rows }) => partOf(tree, rows));
  const values = members.map(({ tree }) => constantsOf(tree).map(({ value }) => value));
  const { rank, parts: leeways } = leewayOf(parts, values, shared);
  const error = sum(parts.map((part, at) => part.errorAt(values[at])));
  return {
    leeways: leeways.map((own) => ({ ...own, axes: own.axes.map((axis) => axis.map((move) => widening * move)) })),
    noise: noiseOf(error, sum(parts.map(({ count }) => count)) - rank, members[0].rows.variance),
  };
}

/** For an equation whose constants are at their optimum for these rows alone. */
export function curveThrough(tree: Expression, rows: Rows, widening = 1): Curve {
  const { leeways, noise } = leewayIn([{ tree, rows }], [], widening);
  return curveOf(tree, rows, leeways[0], noise);
}

/** `inputs` are in the curve's order. Only those that it uses are read. */
export function predict({ tree, ranges, spread }: Curve, inputs: Float64Array[], count: number): Prediction {
  const used = inputsOf(tree);
  const values = valuesOf(tree, inputs, count);
  const outside = Array.from(values, (_, row) =>
    used.filter((index) => inputs[index][row] < ranges[index][0] || inputs[index][row] > ranges[index][1]),
  );
  const unknown = values.map(() => NaN);
  if (!spread) return { values, curveMargins: unknown, rowMargins: unknown, outside };
  const { axes, scatter, quantile } = spread;
  const { columns } = partOf(tree, { count, inputs, target: values, weights: values.map(() => 1) }).linearize(
    constantsOf(tree).map(({ value }) => value),
  );
  // A branch that is not taken has no slope.
  const errors = values.map((_, row) =>
    Math.hypot(...axes.map((axis) => axis.reduce((total, move, slot) => total + (move * columns[slot][row] || 0), 0))),
  );
  return {
    values,
    curveMargins: errors.map((error) => quantile * error),
    rowMargins: errors.map((error, row) => quantile * Math.hypot(error, scatter.floor, scatter.share * values[row])),
    outside,
  };
}

/** Each row by its group's curve. A row whose group has none gets no prediction. */
export function predictGroups(curves: Curve[], inputs: Float64Array[], count: number, group?: Column): Prediction {
  if (!group) return predict(curves[0], inputs, count);
  const unknown = (): Float64Array => new Float64Array(count).fill(NaN);
  const all: Prediction = {
    values: unknown(),
    curveMargins: unknown(),
    rowMargins: unknown(),
    outside: Array.from({ length: count }, () => []),
  };
  rowsByGroup(group)
    .slice(0, curves.length)
    .forEach((rows, at) => {
      const own = predict(
        curves[at],
        inputs.map((values) => Float64Array.from(rows, (row) => values[row])),
        rows.length,
      );
      for (const key of ['values', 'curveMargins', 'rowMargins', 'outside'] as const)
        rows.forEach((row, i) => (all[key][row] = own[key][i]));
    });
  return all;
}
