// A fitted system's states: over the rows that it was fitted to, between them, and from new starts with their intervals.
import type { Prediction, Scatter } from '../prediction.js';
import { integrate } from './integration.js';
import { indicesOf, ownersOf, timesOf, type Course, type Span } from './series.js';
import { between } from './smoothing.js';
import { valuesIn, type System } from './system.js';

/** A drawn curve has about so many points, so that one through few rows is still smooth. */
const CURVE_POINTS = 200;
/** The share of a standard error by which constants are moved for a slope. It is linear there, and far above the integration's error. */
const NUDGE = 0.01;

/** As `Curve` is for one equation. */
export interface SystemCurve {
  tree: System;
  spread: { axes: number[][]; scatters: Scatter[]; quantile: number } | null;
}

export const curveFor = (curves: SystemCurve[], group: number): SystemCurve | undefined =>
  curves[curves.length > 1 ? group : 0];

/** `restarts` are each segment's first row, and its states there. */
export function pathsOf(curves: SystemCurve[], restarts: [number, number[]][], course: Course): Float64Array[] {
  const owners = ownersOf(course);
  return integrate(
    curves[0].tree,
    { ...course, spans: restarts.map(([row], index) => [row, restarts[index + 1]?.[0] ?? owners.length]) },
    restarts.map(([, states]) => states),
    restarts.map(([row]) => valuesIn(curveFor(curves, owners[row])!.tree)),
  );
}

/** Each state's times and values over a span, with points between the rows. It starts on `paths`. */
export function densePaths(
  system: System,
  course: Course,
  paths: Float64Array[],
  [from, to]: Span,
): [number, number][][] {
  const clock = timesOf(course);
  const parts = Math.ceil(CURVE_POINTS / (to - from));
  const places = indicesOf([0, (to - from - 1) * parts + 1]).map((at) => [
    from + Math.floor(at / parts),
    (at % parts) / parts,
  ]);
  const smoothed = course.smoothed.map((values, i) =>
    Float64Array.from(places, ([row, share]) =>
      share ? between(values, course.slopes[i], row, clock[row + 1] - clock[row], share) : values[row],
    ),
  );
  const slopes = course.slopes.map((values) => Float64Array.from(places, ([row]) => values[row]));
  const fine = { ...course, columns: smoothed, smoothed, slopes, spans: [[0, places.length] as Span] };
  return integrate(system, fine, [paths.map((path) => path[from])]).map((path) =>
    Array.from(path, (value, at) => [timesOf(fine)[at], value]),
  );
}

/** For each state. Each span has its curve, and a start that is taken as exact. One whose start is not finite is left unknown. */
export function forecast(curves: SystemCurve[], course: Course, starts: number[][]): Omit<Prediction, 'outside'>[] {
  const [{ tree, spread }] = curves;
  const movedAlong = (axis: number): Float64Array[] =>
    integrate(
      tree,
      course,
      starts,
      curves.map((curve) =>
        valuesIn(curve.tree).map((value, slot) => value + NUDGE * (curve.spread?.axes[axis]?.[slot] ?? 0)),
      ),
    );
  const paths = movedAlong(-1);
  const axes = curves.reduce((most, curve) => Math.max(most, curve.spread?.axes.length ?? 0), 0);
  const moved = indicesOf([0, axes]).map(movedAlong);
  const quantile = spread?.quantile ?? NaN;
  return paths.map((values, state) => {
    const errors = values.map((value, row) => Math.hypot(...moved.map((other) => (other[state][row] - value) / NUDGE)));
    const { floor = NaN, share = NaN } = spread?.scatters[state] ?? {};
    return {
      values,
      curveMargins: errors.map((error) => quantile * error),
      rowMargins: errors.map((error, row) => quantile * Math.hypot(error, floor, share * values[row])),
    };
  });
}
