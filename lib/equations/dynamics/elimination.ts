// Backward elimination by integration: a system with every term is fitted, and loses those that the rows do not need.
// The weak form rests on a curve between the rows, which is wrong where states move far in one step. This needs none.
import { minBy, sum } from '../../statistics.js';
import type { StoppingRule } from '../fitting/least-squares.js';
import { meter } from '../numerics/tape.js';
import { literal } from '../syntax/expression.js';
import { SEARCHING } from './integration.js';
import { shortestSegments, type Series } from './series.js';
import { Shooting, type Shot } from './shooting.js';
import { mapSystem, normalForm, type System } from './system.js';

const DESCENT: StoppingRule = { iterations: 12, tolerance: 1e-2 };
/** A term goes if that raises χ² by less than this, which is about its price in a search. */
const LEAST_CHI_SQUARE = 15;
/** The loss is judged by the slopes at the last fit, so at most this share of the terms goes before the next. */
const MOST_DROPPED = 0.5;

/** From the best of `starts`, whose constants are each one term's coefficient. Undefined if none can be integrated, or the work runs out. */
export function eliminateTerms(starts: System[], whole: Series, work: number): System | undefined {
  const end = meter.work + work;
  const series = { ...whole, spans: shortestSegments(whole) };
  const errorOf = (system: System): number =>
    new Shooting(system, series, SEARCHING, { isHeld: true }).descend(series.columns, { ...DESCENT, iterations: 0 })
      ?.error ?? Infinity;
  for (let [system, paths] = [minBy(starts, errorOf), series.columns]; meter.work < end;) {
    const shooting = new Shooting(system, series, SEARCHING);
    const shot = shooting.descend(paths, DESCENT, (end - meter.work) / 2);
    if (!shot) return undefined;
    const values = withoutWeakest(shot, shooting.leeway(shot).parts[0].axes);
    if (!values.includes(0)) return shot.system;
    system = normalForm(
      mapSystem(system, (node, slot) => (values[slot] ? { ...node, value: values[slot] } : literal(0))),
    );
    paths = shot.paths;
  }
}

/** Sets the least significant constants to zero in turn, while the others make up for each. */
function withoutWeakest({ values: [fitted] }: Shot, leeway: number[][]): number[] {
  let [values, axes] = [fitted, leeway];
  for (let left = Math.ceil(MOST_DROPPED * values.length); left > 0; left--) {
    const variances = values.map((_, slot) => sum(axes.map((axis) => axis[slot] ** 2)));
    const loss = (slot: number): number => (values[slot] ? values[slot] ** 2 / variances[slot] : Infinity);
    const weakest = minBy([...values.keys()], loss);
    if (!(loss(weakest) < LEAST_CHI_SQUARE)) break;
    const follow = values.map((_, slot) => sum(axes.map((axis) => axis[slot] * axis[weakest])) / variances[weakest]);
    const without = (vector: number[]): number[] =>
      vector.map((entry, slot) => entry - vector[weakest] * follow[slot]).with(weakest, 0);
    [values, axes] = [without(values), axes.map(without)];
  }
  return values;
}
