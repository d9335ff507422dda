// From an optimum's leeway to what is reported: standard errors, covariance, intervals, and the doubts about them.
import { listed } from '../../report/parts/words.js';
import { studentQuantile, sum } from '../../statistics.js';
import { formatNumber } from '../syntax/notation.js';
import { isBlocked, type Bounds } from './bounds.js';
import type { Leeway } from './joint.js';

/** Past this correlation, the rows fix a combination of two constants about ten times better than either. */
const CLOSE_CORRELATION = 0.99;
/** A chi-square that is this many normal deviates from its mean comes by chance about once in a thousand fits. */
const UNLIKELY = 3.3;

export type Interval = [low: number, high: number];

export interface Estimates {
  constants: Record<string, number>;
  /** Null for a constant that the data does not determine. So are its interval and its covariances. */
  standardErrors: Record<string, number | null>;
  /** Each holds the true value in 95% of experiments. */
  intervals: Record<string, Interval | null>;
  /** In the order of `constants`. */
  covariance: (number | null)[][];
}

/** The noise in a weighted residual. Not finite where no row is to spare for measuring it. */
export interface Noise {
  deviation: number;
  /** Half of a 95% interval, in standard errors. */
  quantile: number;
}

/** A variance that given uncertainties fix is used as it is. Otherwise the residuals measure it. */
export function noiseOf(error: number, freedom: number, known?: number): Noise {
  if (known !== undefined) return { deviation: Math.sqrt(known), quantile: studentQuantile(Infinity) };
  return { deviation: freedom > 0 ? Math.sqrt(error / freedom) : NaN, quantile: studentQuantile(freedom) };
}

const lengthOf = ({ axes }: Leeway, slot: number): number => Math.hypot(...axes.map((axis) => axis[slot]));

/** Of these slots, or of all. An interval ends at a bound. */
export function estimatesOf(
  names: string[],
  values: number[],
  leeway: Leeway,
  { deviation, quantile }: Noise,
  bounds?: Bounds,
  slots: number[] = [...names.keys()],
): Estimates {
  const undetermined = leeway.confounded.flat();
  const errors = names.map((_, slot) => {
    const error = deviation * lengthOf(leeway, slot);
    return Number.isFinite(error) && !undetermined.includes(slot) ? error : null;
  });
  const byName = <T>(valueOf: (slot: number) => T): Record<string, T> =>
    Object.fromEntries(slots.map((slot) => [names[slot], valueOf(slot)]));
  const covariance = (i: number, j: number): number | null =>
    errors[i] === null || errors[j] === null
      ? null
      : deviation ** 2 * sum(leeway.axes.map((axis) => axis[i] * axis[j]));
  return {
    constants: byName((slot) => values[slot]),
    standardErrors: byName((slot) => errors[slot]),
    intervals: byName((slot): Interval | null => {
      const [error, [low, high]] = [errors[slot], bounds?.[slot] ?? [-Infinity, Infinity]];
      if (error === null) return null;
      return [Math.max(low, values[slot] - quantile * error), Math.min(high, values[slot] + quantile * error)];
    }),
    covariance: slots.map((i) => slots.map((j) => covariance(i, j))),
  };
}

/** Sentences on the constants whose values should not be taken as they stand. Those of `steps` have no derivative, and need none. */
export function doubtsOn(
  names: string[],
  values: number[],
  leeway: Leeway,
  noise: Noise,
  bounds?: Bounds,
  steps: number[] = [],
): string[] {
  const named = (slots: number[]): string =>
    listed(
      slots.map((slot) => names[slot]),
      slots.length,
    );
  const doubts = leeway.confounded
    .filter((slots) => !steps.includes(slots[0]))
    .map((slots) =>
      slots.length > 1
        ? `The rows cannot tell ${named(slots)} apart: other values of them fit just as well. Replace one with a number.`
        : `The rows do not determine ${named(slots)}: it has no effect on them near this value.`,
    );
  const lengths = names.map((_, slot) => lengthOf(leeway, slot));
  // A high correlation alone says little, since a line's constants have one wherever the rows are far from zero.
  const vague = [...names.keys()].filter(
    (slot) =>
      !leeway.confounded.flat().includes(slot) &&
      noise.quantile * noise.deviation * lengths[slot] > Math.abs(values[slot]),
  );
  const correlation = (i: number, j: number): number =>
    sum(leeway.axes.map((axis) => (axis[i] / lengths[i]) * (axis[j] / lengths[j])));
  const entangled = vague.filter((i) => vague.some((j) => j !== i && Math.abs(correlation(i, j)) > CLOSE_CORRELATION));
  if (entangled.length > 0) {
    doubts.push(
      `The rows can hardly tell ${named(entangled)} apart: a change in one is made up for by another, so their intervals are only rough. Use fewer constants, or a wider range of rows.`,
    );
  }
  const bound = [...names.keys()].filter((slot) => bounds && isBlocked(values[slot], 0, bounds[slot]));
  if (bound.length > 0)
    doubts.push(
      `A bound stops ${named(bound)}. Standard errors and intervals are those of a fit with no bounds at this point.`,
    );
  return doubts;
}

/** Says so if the scatter is far from what the given uncertainties imply. */
export function doubtOnChiSquare(chiSquare: number, freedom: number): string[] {
  // By Wilson and Hilferty, the cube root of a reduced chi-square is close to normal.
  const variance = 2 / (9 * freedom);
  const deviates = (Math.cbrt(chiSquare / freedom) - (1 - variance)) / Math.sqrt(variance);
  if (!(Math.abs(deviates) > UNLIKELY)) return [];
  const scatter = `The rows scatter ${formatNumber(Math.sqrt(chiSquare / freedom), 2)} times as much as their uncertainties imply.`;
  return [
    deviates > 0
      ? `${scatter} The equation misses something, or the uncertainties are too small, and with them the standard errors.`
      : `${scatter} The uncertainties may be too large, and with them the standard errors.`,
  ];
}
