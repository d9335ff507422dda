// Judges equations where there are no rows: in the gaps of the inputs' ranges, and a little beyond them.
import { Random } from '../random.js';
import type { Fitted } from './least-squares.js';
import { rangeOf, type Rows } from './rows.js';
import { valuesOf } from './tape.js';

const POINTS = 1000;
/** How far beyond each input's range an equation should still be tame, as a share of the range. */
const MARGIN = 0.3;
/** Equations with up to this many times the least error vote on what lies in the gaps. */
const PANEL = 3;

/** Points in the box that the rows span, widened by a margin that stops short of changing an input's sign. */
function boxOf({ inputs }: Rows, margin: number): Float64Array[] {
  const random = new Random('box');
  return inputs.map(rangeOf).map(([low, high]) => {
    const from = Math.max(low - margin * (high - low), low >= 0 ? low / (1 + 3 * margin) : -Infinity);
    const to = Math.min(high + margin * (high - low), high <= 0 ? high / (1 + 3 * margin) : Infinity);
    return Float64Array.from({ length: POINTS }, () => from + (to - from) * random.next());
  });
}

/** A cost for each equation, in the units of `Cost`: for straying from the other good ones in the gaps, and for running wild outside. */
export function instabilities(fits: Fitted[], rows: Rows): number[] {
  const [inside, around] = [0, MARGIN].map((margin) => {
    const box = boxOf(rows, margin);
    return fits.map(({ expression }) => valuesOf(expression, box, POINTS));
  });
  const least = Math.min(...fits.map(({ error }) => error));
  const panel = inside.filter((_, index) => fits[index].error <= PANEL * least);
  const consensus = inside[0].map((_, point) => {
    const votes = panel.map((values) => values[point]).filter(Number.isFinite);
    return votes.sort((a, b) => a - b)[votes.length >> 1] ?? NaN;
  });
  const [low, high] = rangeOf(rows.target);
  // The least weight, since those of the points are unknown.
  const scale = rows.count * rangeOf(rows.weights)[0] ** 2;
  return fits.map(({ error }, index) => {
    const disagreements = inside[index].map((value, point) => {
      const ratio = (scale * (value - consensus[point]) ** 2) / error;
      return Number.isNaN(consensus[point]) ? 0 : ratio < 100 ? ratio : 100;
    });
    const wild = around[index].filter((value) => !(Math.abs(value - low) < 20 * (high - low))).length;
    return Math.log1p((0.1 * disagreements.reduce((a, b) => a + b)) / POINTS) + (0.5 * wild) / POINTS;
  });
}
