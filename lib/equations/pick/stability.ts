// Judges equations where there are no rows: in the gaps of the inputs' ranges, and a little beyond them.
import { Random } from '../../random.js';
import { MAX_ERROR_RATIO, sizeClass, wildnessPenalty } from './cost.js';
import { complexityOf } from '../syntax/expression.js';
import type { Fitted } from '../fitting/least-squares.js';
import { rangeOf, type Rows } from '../numerics/rows.js';
import { valuesOf } from '../numerics/tape.js';

/** Random points in each box, which measure a share of it to within a few percent. */
const POINTS = 1000;
/** How far beyond each input's range an equation should still be tame, as a share of the range. */
const MARGIN = 0.3;
/** Equations with up to this many times the least error vote on what lies in the gaps. */
const MAX_VOTER_ERROR = 3;
/** Their median is only a guess at the truth, so a distance from it counts for this share of a real error. */
const DISAGREEMENT_WEIGHT = 0.1;
/** A value this many spans of the target away from its range is wild. */
const WILD_SPANS = 20;
/** What an equation pays if it is wild throughout the widened box. */
const WILD_COST = 0.5;

/** Points in the box that the rows span, widened by a margin that stops short of changing an input's sign. */
export function boxOf({ inputs }: Rows, margin: number, count: number = POINTS): Float64Array[] {
  const random = new Random('box');
  return inputs.map(rangeOf).map(([low, high]) => {
    const from = Math.max(low - margin * (high - low), low >= 0 ? low / (1 + 3 * margin) : -Infinity);
    const to = Math.min(high + margin * (high - low), high <= 0 ? high / (1 + 3 * margin) : Infinity);
    return Float64Array.from({ length: count }, () => from + (to - from) * random.next());
  });
}

/** A cost for each equation, in the units of `Cost`: for straying from the other good ones in the gaps, and for running wild outside. */
export function instabilities(fits: Fitted[], rows: Rows): number[] {
  const [inside, around, far] = [0, MARGIN, 1].map((margin) => {
    const box = boxOf(rows, margin);
    return fits.map(({ expression }) => valuesOf(expression, box, POINTS));
  });
  const least = Math.min(...fits.map(({ error }) => error));
  // One vote for each size, or the many variants of the leader would outvote the rest.
  const voters = fits.flatMap(({ expression, error }, index) =>
    error <= MAX_VOTER_ERROR * least ? [[sizeClass(complexityOf(expression)), inside[index]] as const] : [],
  );
  const panel = [...new Map(voters).values()];
  const consensus = inside[0].map((_, point) => {
    const votes = panel.map((values) => values[point]).filter(Number.isFinite);
    return votes.sort((a, b) => a - b)[votes.length >> 1] ?? NaN;
  });
  const [low, high] = rangeOf(rows.target);
  // The least weight, since those of the points are unknown.
  const scale = rows.count * rangeOf(rows.weights)[0] ** 2;
  return fits.map(({ expression, error }, index) => {
    const disagreements = inside[index].map((value, point) => {
      const ratio = (scale * (value - consensus[point]) ** 2) / error;
      return Number.isNaN(consensus[point]) ? 0 : ratio < MAX_ERROR_RATIO ? ratio : MAX_ERROR_RATIO;
    });
    const wild = around[index].filter((value) => !(Math.abs(value - low) < WILD_SPANS * (high - low))).length;
    // The longer an equation, the less likely that the end of its domain is part of a law.
    const fragility = far[index].every(Number.isFinite) ? 0 : wildnessPenalty(expression);
    return (
      fragility +
      Math.log1p((DISAGREEMENT_WEIGHT * disagreements.reduce((a, b) => a + b)) / POINTS) +
      (WILD_COST * wild) / POINTS
    );
  });
}
