// Single values that lie far off a curve which their neighbours follow, such as a mistyped one.
import { median, spread } from '../../statistics.js';
import { between, smooth } from './smoothing.js';

/** A value is judged by so many rows on each side, and a trajectory with fewer in all is too short to judge. */
const NEIGHBOURS = 8;
/** A suspect's residual is this many times the usual one, and at least this share of the curve's spread. */
const SUSPECT = { ratio: 8, share: 0.1 };
/** Once it is left out, a stray is this many times further off than any neighbour. A real peak takes its neighbours along. */
const MIN_RATIO = 4;

/** Each stray row, with the value that its neighbours give it. An end is never one, since a fast start looks the same. */
export function straysIn(times: Float64Array, observed: Float64Array, residuals: Float64Array): Map<number, number> {
  const strays = new Map<number, number>();
  if (times.length < NEIGHBOURS) return strays;
  const sizes = residuals.map(Math.abs);
  const least = Math.max(SUSPECT.ratio * median([...sizes]), SUSPECT.share * spread([...observed]));
  for (let row = 1; row < times.length - 1; row++) {
    if (!(sizes[row] > least)) continue;
    const from = Math.max(0, row - NEIGHBOURS);
    const at = row - from;
    const without = (values: Float64Array): Float64Array =>
      values.slice(from, row + NEIGHBOURS + 1).filter((_, index) => index !== at);
    const rest = smooth(without(times), without(observed));
    const gap = times[row + 1] - times[row - 1];
    const value = between(rest.values, rest.slopes, at - 1, gap, (times[row] - times[row - 1]) / gap || 0);
    // The window's own ends are extrapolated, so their residuals say little.
    const worst = Math.max(...rest.residuals.subarray(1, -1).map(Math.abs));
    if (Math.abs(observed[row] - value) > Math.max(least, MIN_RATIO * worst)) strays.set(row, value);
  }
  return strays;
}
