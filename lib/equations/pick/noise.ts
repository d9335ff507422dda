// Tells, before any equation is known, whether a target's noise is in proportion to it.
import { median } from '../../statistics.js';

/** A target spans decades if its large values are this many times its small ones. */
const WIDE_RATIO = 300;
/** One part in so many is ignored at each end, so that a few extreme values do not decide that. */
const TAIL_PARTS = 20;
/** So many successive points show their noise, since their divided difference removes any cubic. */
const WINDOW = 5;
/** With fewer windows, the scatter of a third of them is too unsure. */
const MIN_WINDOWS = 30;
/** Bounds the work on a long table. */
const MAX_ROWS = 2000;
/** The scatter of the large values is at least `plain` times that of the small, and as shares the two are within `relative`. */
const SCATTER_RATIO = { plain: 5, relative: 3 };

/** Additive noise would push the small values of such a target across zero, so its noise must shrink with it. */
function spansDecades(values: Float64Array): boolean {
  const sizes = values.map(Math.abs).sort();
  const tail = Math.floor(sizes.length / TAIL_PARTS);
  return sizes[sizes.length - 1 - tail] > WIDE_RATIO * sizes[tail];
}

/** Along a curve, the scatter can be measured directly, and compared between the largest and smallest third of the values. */
function scattersInProportion(x: Float64Array, y: Float64Array): boolean {
  const order = [...x.keys()].sort((a, b) => x[a] - x[b]);
  const windows = order
    .slice(WINDOW - 1)
    .map((_, start) => {
      const rows = order.slice(start, start + WINDOW);
      const weights = rows.map(
        (row) => 1 / rows.reduce((all, other) => (other === row ? all : all * (x[row] - x[other])), 1),
      );
      const difference = rows.reduce((sum, row, i) => sum + weights[i] * y[row], 0) / Math.hypot(...weights);
      return { size: Math.abs(y[rows[WINDOW >> 1]]), scatter: Math.abs(difference) };
    })
    .filter(({ scatter }) => scatter < Infinity)
    .sort((a, b) => a.size - b.size);
  if (windows.length < MIN_WINDOWS) return false;
  const third = Math.floor(windows.length / 3);
  const ratioOf = (figure: (window: (typeof windows)[number]) => number): number =>
    median(windows.slice(-third).map(figure)) / median(windows.slice(0, third).map(figure));
  return (
    ratioOf(({ scatter }) => scatter) > SCATTER_RATIO.plain &&
    Math.abs(Math.log(ratioOf(({ scatter, size }) => scatter / size))) < Math.log(SCATTER_RATIO.relative)
  );
}

/** `along` is the input, where the rows form one curve. They are in random order. */
export function hasRelativeNoise(target: Float64Array, along?: Float64Array): boolean {
  if (!target.every((value) => value > 0) && !target.every((value) => value < 0)) return false;
  if (spansDecades(target)) return true;
  return along !== undefined && scattersInProportion(along.subarray(0, MAX_ROWS), target);
}
