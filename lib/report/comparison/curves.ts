// The mean curve of a method's runs.
import { mean } from '../../statistics.js';
import type { Colour, Mark, Point, Span } from '../parts/chart.js';
import { evenIndices } from '../parts/lists.js';

/** A chart is too narrow to show more. */
const MOST_POINTS = 300;

export interface Curve {
  /** After each number of generations, from 0. */
  values: number[];
  isComplete: boolean;
}

/**
 * The mean of the curves, with their range. A run that ended early keeps its last value. The mean stops where an
 * unfinished run does, so that it is always of the same runs.
 */
export function meanCurve(curves: Curve[], label: string, colour: Colour, { isLog = false } = {}): Mark[] {
  const length = Math.min(
    Math.max(...curves.map(({ values }) => values.length)),
    ...curves.filter(({ isComplete }) => !isComplete).map(({ values }) => values.length),
  );
  const moments = evenIndices(length, MOST_POINTS);
  const at = (generation: number): number[] => curves.map(({ values }) => values[generation] ?? values.at(-1));
  const centre = (values: number[]): number => (isLog ? Math.exp(mean(values.map(Math.log))) : mean(values));
  const spans = moments.map((x): Span => [x, Math.min(...at(x)), Math.max(...at(x))]);
  return [
    ...(curves.length > 1 ? [{ kind: 'band' as const, spans, colour }] : []),
    { kind: 'line', points: moments.map((x): Point => [x, centre(at(x))]), colour, label },
  ];
}
