// Fits the constants of a given system: a start from the smoothed slopes, then shooting on ever longer segments.
import { Random } from '../../random.js';
import { mean, median, minBy } from '../../statistics.js';
import type { StoppingRule } from '../fitting/least-squares.js';
import { searchStarts } from '../fitting/starts.js';
import { normalized } from '../numerics/rows.js';
import { call, constantsOf, input, literal } from '../syntax/expression.js';
import { Evidence } from './evidence.js';
import { REPORTING } from './integration.js';
import { CYCLE, indicesOf, rowsIn, segmentsOf, timesOf, weighed, type Series, type Span } from './series.js';
import { Shooting, type Shot } from './shooting.js';
import { valuesIn, withConstants, type System } from './system.js';

/** For constants that are reported. */
const CLOSE: StoppingRule = { iterations: 60, tolerance: 1e-8 };
/** Enough to tell one optimum from another. */
const ROUGH: StoppingRule = { iterations: 40, tolerance: 1e-4 };
/** The budget of one descent, in the units of `meter`: about two seconds, or more for a long table. */
const DESCENT_WORK = { least: 2e9, perRow: 2e5 };
/** The budget for matching slopes from one seed: about a fifth of a second. */
const MATCHING_WORK = 2e8;
const MATCHING_SEEDS = 3;
/** Noise does not make one segment's mean error so many times the usual one. */
const STUCK_RATIO = 4;
/** Each round makes the segments this many times as long. */
const LENGTHENING = 4;
/** Joining segments raises χ² by 1 for each value of a start that it removes. It may raise it by so many standard deviations more. */
const JOINING_DEVIATIONS = 5;

export interface SystemFit extends Shot {
  /** As it was weighed and cut for the last descent. */
  series: Series;
  covariance: (number | null)[][];
  isExplained: boolean;
}

/** The constants with which the rates best match the smoothed slopes. They are biased, but near enough to start from. */
export function matchSlopes(system: System, series: Series, random: Random, budget: number): System {
  if (valuesIn(system).length === 0) return system;
  const count = timesOf(series).length;
  const stacked = (value: (state: number, row: number) => number): Float64Array =>
    Float64Array.from({ length: count * system.length }, (_, at) => value(Math.floor(at / count), at % count));
  // The states' rows stand one under another, with a further input that says whose each is.
  const whose = input(series.columns.length);
  const expression = system.reduceRight((rest, rate, state) => call('where', whose, literal(state + 0.5), rate, rest));
  const rows = normalized({
    count: count * system.length,
    inputs: [...series.smoothed.map((values) => stacked((_, row) => values[row])), stacked((state) => state)],
    target: stacked((state, row) => series.slopes[state][row]),
    weights: stacked((state) => 1 / series.scales[state]),
  });
  const matched = constantsOf(searchStarts(expression, rows, random, budget));
  return withConstants(
    system,
    matched.map(({ value }) => value),
  );
}

function descend(system: System, series: Series, paths: Float64Array[], stopping: StoppingRule): Shot | undefined {
  const work = Math.max(DESCENT_WORK.least, DESCENT_WORK.perRow * rowsIn(series.spans));
  return new Shooting(system, series, REPORTING).descend(paths, stopping, work);
}

/** The best of several starts on a sample, among them the system's own constants. Undefined if none can be integrated. */
export function approach(system: System, sample: Series): System | undefined {
  const matched = Array.from({ length: MATCHING_SEEDS }, (_, seed) =>
    matchSlopes(system, sample, new Random('slopes', seed), MATCHING_WORK),
  );
  const starts = new Map(
    [system, ...matched].map((one) => [
      valuesIn(one)
        .map((v) => v.toPrecision(2))
        .join(),
      one,
    ]),
  );
  const shortest = { ...sample, spans: segmentsOf(sample, 0) };
  const shots = [...starts.values()].flatMap((start) => {
    const near = descend(start, shortest, sample.smoothed, ROUGH);
    return (near && (descend(near.system, sample, near.paths, ROUGH) ?? { ...near, error: Infinity })) ?? [];
  });
  return shots.length > 0 ? minBy(shots, ({ error }) => error).system : undefined;
}

/** A segment that passes near a saddle can leave it on the wrong side, which no small step mends. It is cut into the shortest. */
function withoutStuckSegments({ paths }: Shot, series: Series): Span[] {
  const { spans, columns, weights } = series;
  const errors = spans.map((span) =>
    mean(
      paths.flatMap((path, i) => indicesOf(span).map((row) => (weights[i][row] * (columns[i][row] - path[row])) ** 2)),
    ),
  );
  const most = STUCK_RATIO * median(errors);
  return spans.flatMap((span, index) => (errors[index] > most ? segmentsOf({ ...series, spans: [span] }, 0) : [span]));
}

/**
 * The final fit, from constants near their optimum. Segments are joined for as long as the data allow it, which is to
 * whole trajectories unless the system is chaotic or leaves something out.
 */
export function settle(system: System, whole: Series): SystemFit | undefined {
  const on = (spans: Span[], from?: Shot, series = whole, goal?: number): (Shot & { series: Series }) | undefined => {
    const cut = { ...series, spans };
    const shot = descend(from?.system ?? system, cut, from?.paths ?? whole.smoothed, { ...CLOSE, goal });
    return shot && { ...shot, series: cut };
  };
  const cycles = on(segmentsOf(whole, CYCLE)) ?? on(segmentsOf(whole, 0));
  if (!cycles) return undefined;
  const split = withoutStuckSegments(cycles, cycles.series);
  const first =
    (split.length > cycles.series.spans.length && on(split, { ...cycles, paths: whole.smoothed })) || cycles;
  const { paths } = first;
  const residuals = paths.map((path, state) => path.map((value, row) => whole.columns[state][row] - value));
  const series = weighed({ ...whole, smoothed: whole.smoothed.map((values, i) => paths[i] ?? values) }, residuals);
  let best = on(first.series.spans, first, series) ?? first;
  const count = rowsIn(whole.spans) * whole.states;
  const join = (spans: Span[]): boolean => {
    const freed = (best.series.spans.length - spans.length) * whole.states;
    if (freed <= 0) return true;
    const goal = best.error * Math.exp((freed + JOINING_DEVIATIONS * Math.sqrt(2 * freed)) / count);
    const longer = on(spans, best, series, goal);
    if (longer && longer.error < goal) best = longer;
    return best === longer;
  };
  // Most systems go straight to whole trajectories, which saves a fit for each length on the way.
  let isJoining = !join(whole.spans);
  for (
    let reach = LENGTHENING * CYCLE;
    isJoining && best.series.spans.length > whole.spans.length;
    reach *= LENGTHENING
  )
    isJoining = join(segmentsOf(whole, reach));
  return {
    ...best,
    covariance: new Shooting(best.system, best.series, REPORTING).covariance(best.paths),
    isExplained: new Evidence(best.series).judge(best).isExplained,
  };
}
