// How often a program is measured. The best of many noisy scores is mostly luck, so the measurement that made a program
// stand out never counts towards its score.
import { mean, spread } from '../statistics.js';
import type { Start } from './bench.js';
import type { Failure, Measurement, Reading } from './measurement.js';
import { stagesLeft } from './stages/cascade.js';

/** Gives a program's measurement with that index, counted from 0. */
export type Measure = (number: number) => Promise<Measurement>;

/** The mean of some readings. */
export interface Estimate extends Reading {
  measurements: number;
  /** Of the mean. It is 0 if they agree. */
  standardError: number;
}

/** How many standard errors a gain must be. With three finalists, luck passes about one time in thirty. */
export const CLEAR_GAIN = 2.5;
/** The same sum, taken in another order, may differ by this share. */
const ROUNDING = 1e-12;

export function agree(a: number, b: number): boolean {
  return Math.abs(a - b) <= ROUNDING * Math.abs(a);
}

/** Measures once more, and `repeats` times in all if the score differs from the first one or `isNoisy` says it may. */
export async function remeasured(
  measure: Measure,
  first: Reading,
  repeats: number,
  isNoisy: boolean,
): Promise<Estimate | Failure> {
  if (repeats === 0) return estimateOf([first]);
  const second = await measure(1);
  if (!second.ok) return second;
  if (!isNoisy && agree(first.score, second.score)) return estimateOf([first, first]);
  const others = await Promise.all(Array.from({ length: repeats - 1 }, (_, index) => measure(index + 2)));
  return estimateOrFailure([second, ...others]);
}

/**
 * The starting program is measured cold and then warm, and the warm scores count, as the search's will be warm. But if
 * those fail, or agree only with each other, forks share something that matters, and so the search is to be cold.
 */
export async function measureStart(
  measure: (start: Start) => Promise<Measurement>,
  repeats: number,
  mayBeWarm: boolean,
): Promise<{ estimate: Estimate | Failure; start: Start }> {
  const first = await measure('cold');
  if (!first.ok) return { estimate: first, start: 'cold' };
  if (mayBeWarm) {
    const estimate = await remeasured(() => measure('warm'), first, Math.max(1, repeats), false);
    const isSound = estimate.ok && (repeats < 2 || estimate.standardError > 0 || agree(first.score, estimate.score));
    if (isSound) return { estimate, start: 'warm' };
  }
  return { estimate: await remeasured(() => measure('cold'), first, repeats, false), start: 'cold' };
}

/** A program that fails now and then has failed. */
export function estimateOrFailure(measurements: Measurement[]): Estimate | Failure {
  return measurements.find((measurement) => !measurement.ok) ?? estimateOf(measurements as Reading[]);
}

export function estimateOf(readings: Reading[]): Estimate {
  // The mean of equal numbers can round to another.
  const centre = (values: number[]): number => (spread(values) === 0 ? values[0] : mean(values));
  const scores = readings.map(({ score }) => score);
  const metrics = Object.keys(readings[0].metrics).map((name) => [
    name,
    centre(readings.flatMap((reading) => reading.metrics[name] ?? [])),
  ]);
  return {
    ...readings[0],
    score: centre(scores),
    metrics: Object.fromEntries(metrics),
    measurements: readings.length,
    standardError: spread(scores) / Math.sqrt(Math.max(1, readings.length - 1)),
  };
}

/** `sign` is -1 where a lower score is better. */
export function isClearGain(from: Estimate, to: Estimate, sign: number): boolean {
  if (stagesLeft(from) !== stagesLeft(to)) return stagesLeft(to) < stagesLeft(from);
  return sign * (to.score - from.score) > CLEAR_GAIN * Math.hypot(from.standardError, to.standardError);
}
