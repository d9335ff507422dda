// Finds outliers: without any model before the search, so that it spends no size on them, and by an equation afterwards.
import { mean, median } from '../../statistics.js';
import { groupsOf, memberOf, type Grouped } from '../fitting/grouped.js';
import type { Expression } from '../syntax/expression.js';
import { normalized, rangeOf, selectRows, type Rows } from '../numerics/rows.js';
import { valuesOf } from '../numerics/tape.js';
import { roundingError } from './cost.js';
import { neighboursIn } from './neighbours.js';

/** So many neighbours are next to a row, one on each side. If they lean its way, it is the top of a narrow feature. */
const ADJACENT = 2;
/** Without a model, an outlier lies this many times further from its neighbours than they lie from each other. */
const DISTANCE = 6;
/** If a larger share of the rows stands out, that is a feature of the data. An equation is the better judge, so it may name more. */
const MAX_SHARE = { unmodelled: 0.03, modelled: 0.1 };
/** Fewer rows say too little of the noise to call any of them an outlier. */
export const MIN_ROWS = 12;
/** Bounds the work: only so many inputs are compared without a model. */
const MAX_INPUTS = 8;
/** This quantile of all neighbourhoods' spreads is the least that any counts as, since a few rows can agree by chance. */
const USUAL_QUANTILE = 0.75;
/** A residual is far at this many standard deviations, and more on a small table, where their estimate is unsure. */
const FAR = { deviations: 5, overRows: 50 };
/** Neighbours lean by this many standard deviations, or this share of the usual spread, which noise seldom gives. */
const LEANING = { deviations: 3, spreads: 0.7 };
/** The standard deviation of normal noise, over its median size. */
const DEVIATIONS_PER_MEDIAN = 1.4826;
/** Bounds the work on a long table: the pairs of rows whose distance is measured. */
const MAX_PAIRS = 1e8;

/** Leaves out each row whose target is far from those of all the nearest rows, where these agree. */
export function withoutOutliers(rows: Rows): Rows {
  const { count, inputs, target, weights } = rows;
  if (count < MIN_ROWS || inputs.length > MAX_INPUTS) return rows;
  const neighboursOf = neighboursIn(rows);
  const gaps = Array.from(target, (y, row) => {
    const nearest = neighboursOf(row);
    const targets = Float64Array.from(nearest, (i) => target[i]);
    const [low, high] = rangeOf(targets);
    const rise = mean([...targets.subarray(0, ADJACENT)]) - mean([...targets.subarray(ADJACENT)]);
    const weight = Math.min(weights[row], weights[nearest[0]]);
    // A peak has rows on both sides of it.
    const isBetween = inputs.some(
      (values) => (values[nearest[0]] - values[row]) * (values[nearest[1]] - values[row]) < 0,
    );
    const lean = isBetween ? weight * (y > high ? rise : -rise) : 0;
    return { row, lean, gap: weight * Math.max(low - y, y - high), spread: weight * (high - low) };
  });
  const usual = gaps.map(({ spread }) => spread).sort((a, b) => a - b)[Math.floor(USUAL_QUANTILE * count)];
  const kept = gaps
    .filter(({ gap, spread, lean }) => gap <= DISTANCE * Math.max(spread, usual) || lean > LEANING.spreads * usual)
    .map(({ row }) => row);
  const isFeature = count - kept.length > Math.max(1, MAX_SHARE.unmodelled * count);
  return usual === 0 || isFeature ? rows : normalized(selectRows(rows, kept));
}

export interface Outlier {
  row: number;
  /** How many standard deviations of the noise it lies from the equation. */
  deviations: number;
  /** False if the rows next to it lean its way, so that it is more likely real. */
  isLone: boolean;
}

/** The few rows that an equation misses by far more than it misses the rest, and by far more than their neighbours. */
export function outliersFrom(equation: Grouped, all: Rows): Outlier[] {
  // Each group may have noise of its own size.
  return groupsOf(all).flatMap(({ id, rows, places }) =>
    outliersInGroup(memberOf(equation, id), rows).map((outlier) => ({ ...outlier, row: places[outlier.row] })),
  );
}

function outliersInGroup(expression: Expression, rows: Rows): Outlier[] {
  const { count, inputs, target, weights } = rows;
  if (count < MIN_ROWS) return [];
  const predicted = valuesOf(expression, inputs, count).map((value, row) => weights[row] * value);
  const residuals = predicted.map((value, row) => weights[row] * target[row] - value);
  const usual = Math.max(
    DEVIATIONS_PER_MEDIAN * residuals.map(Math.abs).sort()[count >> 1],
    Math.sqrt(roundingError(rows)),
  );
  const far = FAR.deviations + FAR.overRows / count;
  const suspects = [...residuals.keys()].filter((row) => Math.abs(residuals[row]) > far * usual);
  if (suspects.length === 0 || suspects.length > MAX_SHARE.modelled * count) return [];
  const neighboursOf = neighboursIn(rows, Math.min(count, Math.ceil(MAX_PAIRS / suspects.length)));
  return suspects.flatMap((row) => {
    const nearest = neighboursOf(row);
    // The noise may be larger in this region, and may grow with the target.
    const sizes = nearest.map(
      (i) => Math.abs(residuals[i]) * Math.max(1, Math.abs(predicted[row] / predicted[i]) || 1),
    );
    const deviations = Math.abs(residuals[row]) / Math.max(usual, DEVIATIONS_PER_MEDIAN * median(sizes));
    const margin = LEANING.deviations * Math.max(usual, median(sizes.slice(ADJACENT)));
    const leans = (i: number): boolean => Math.sign(residuals[row]) * residuals[i] > margin;
    return deviations > far ? [{ row, deviations, isLone: !nearest.slice(0, ADJACENT).some(leans) }] : [];
  });
}
