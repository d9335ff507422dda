// Local polynomial regression of one noisy curve, with a window that narrows where the curve turns sharply.
import { median, minBy } from '../../statistics.js';
import { Cholesky, zeros } from '../numerics/linear-algebra.js';

/** A quartic follows a peak that has only a few rows. */
const DEGREE = 4;
/** The rows in a window. The least leaves a quartic two to spare. */
const WIDTHS = [7, 10, 15, 23, 35, 55];
/** A window is judged by the rows within this many of its centre, since one row's residual is mostly chance. */
const NEIGHBOURS = 10;
/** The kernel reaches this far past the window's furthest row, so that this row still counts. */
const KERNEL_REACH = 1.3;
/** A wider window that misses its own row by so many times the usual residual nearby has smoothed away more than noise. */
const MOST_MISS = 4;

export interface Smoothed {
  values: Float64Array;
  slopes: Float64Array;
  /** Each row's residual from a fit that leaves it out. */
  residuals: Float64Array;
}

export function smooth(times: Float64Array, observed: Float64Array): Smoothed {
  const widths = new Set(WIDTHS.map((width) => Math.min(width, times.length)));
  const fits = [...widths].map((width) => smoothWith(times, observed, width));
  const chosen = Array.from(times, (_, row) => {
    const near = ({ residuals }: Smoothed): Float64Array =>
      residuals.subarray(Math.max(0, row - NEIGHBOURS), row + NEIGHBOURS + 1);
    const most = MOST_MISS * median([...near(fits[0]).map(Math.abs)]);
    return minBy(
      fits.filter(({ values }, at) => at === 0 || Math.abs(values[row] - observed[row]) <= most),
      (fit) => near(fit).reduce((sum, r) => sum + r * r, 0),
    );
  });
  const gather = (part: keyof Smoothed): Float64Array => times.map((_, row) => chosen[row][part][row]);
  return { values: gather('values'), slopes: gather('slopes'), residuals: gather('residuals') };
}

function smoothWith(times: Float64Array, observed: Float64Array, width: number): Smoothed {
  const size = Math.max(2, Math.min(DEGREE + 1, width - 2));
  const [values, slopes, residuals] = [times.slice(), times.slice(), times.slice()];
  const unit = zeros(size).with(0, 1);
  const gram = zeros(size * size);
  for (let row = 0; row < times.length; row++) {
    const from = Math.max(0, Math.min(row - (width >> 1), times.length - width));
    const reach = KERNEL_REACH * Math.max(times[row] - times[from], times[from + width - 1] - times[row]) || 1;
    const [moments, right] = [zeros(2 * size - 1), zeros(size)];
    for (let other = from; other < from + width; other++) {
      const u = (times[other] - times[row]) / reach;
      let term = (1 - u * u) * (1 - u * u);
      for (let order = 0; order < moments.length; order++, term *= u) {
        moments[order] += term;
        if (order < size) right[order] += term * (observed[other] - observed[row]);
      }
    }
    for (let i = 0; i < size; i++) for (let j = 0; j <= i; j++) gram[i * size + j] = moments[i + j];
    const factors = new Cholesky(gram, size);
    const [shift, slope] = factors.solve(right);
    values[row] = observed[row] + shift;
    slopes[row] = slope / reach;
    residuals[row] = -shift / Math.max(1 - factors.solve(unit)[0], Number.EPSILON);
  }
  return { values, slopes, residuals };
}

/** The cubic through two rows' values and slopes, at a share of the way from `row` to the next. */
export function between(values: Float64Array, slopes: Float64Array, row: number, step: number, share: number): number {
  const rise = values[row + 1] - values[row];
  const bend = (1 - share) * (step * slopes[row] - rise) - share * (step * slopes[row + 1] - rise);
  return values[row] + share * (rise + (1 - share) * bend);
}
