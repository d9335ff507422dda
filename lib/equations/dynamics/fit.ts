// Fits the constants of a given system: a start from the smoothed slopes, then shooting on ever longer segments.
import { Random } from '../../random.js';
import { mean, median, minBy, sum } from '../../statistics.js';
import type { Bounds } from '../fitting/bounds.js';
import { noiseOf, type Noise } from '../fitting/inference.js';
import type { Leeway } from '../fitting/joint.js';
import type { StoppingRule } from '../fitting/least-squares.js';
import { strayCutoff, underCauchy } from '../fitting/robust.js';
import { searchStarts } from '../fitting/starts.js';
import { normalized } from '../numerics/rows.js';
import { scatterOf, type Scatter } from '../prediction.js';
import { call, constantsOf, input, literal } from '../syntax/expression.js';
import { Evidence } from './evidence.js';
import { REPORTING } from './integration.js';
import {
  CYCLE,
  indicesOf,
  residualsOn,
  rowsIn,
  segmentsOf,
  seriesOf,
  timesOf,
  weighed,
  type Series,
  type Span,
  type Trajectories,
} from './series.js';
import { Shooting, type Rules, type Shot } from './shooting.js';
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
  /** For each group. */
  leeways: Leeway[];
  noise: Noise;
  freedom: number;
  /** Null without uncertainties. */
  chiSquare: number | null;
  /** Of each state's measurements. */
  scatters: Scatter[];
  isExplained: boolean;
}

/** The constants with which the rates best match the smoothed slopes. They are biased, but near enough to start from. */
export function matchSlopes(system: System, series: Series, random: Random, budget: number, bounds?: Bounds): System {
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
  const matched = constantsOf(searchStarts(expression, rows, random, budget, bounds));
  return withConstants(
    system,
    matched.map(({ value }) => value),
  );
}

/** Where a descent begins. */
type Start = Pick<Shot, 'system' | 'paths'> & Partial<Shot>;

function descend(
  { system, paths, values }: Start,
  series: Series,
  stopping: StoppingRule,
  rules: Rules,
): Shot | undefined {
  const work = Math.max(DESCENT_WORK.least, DESCENT_WORK.perRow * rowsIn(series.spans));
  return new Shooting(system, series, REPORTING, rules).descend(paths, stopping, work, values);
}

/** The best of several starts on a sample, among them the system's own constants. Undefined if none can be integrated. */
export function approach(system: System, sample: Series, bounds?: Bounds): System | undefined {
  const matched = Array.from({ length: MATCHING_SEEDS }, (_, seed) =>
    matchSlopes(system, sample, new Random('slopes', seed), MATCHING_WORK, bounds),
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
    const near = descend({ system: start, paths: sample.smoothed }, shortest, ROUGH, { bounds });
    return (near && (descend(near, sample, ROUGH, { bounds }) ?? { ...near, error: Infinity })) ?? [];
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

/** With the noise as a fit's residuals show it. */
const weighedOn = (series: Series, { paths }: Shot): Series =>
  weighed({ ...series, smoothed: series.smoothed.map((values, i) => paths[i] ?? values) }, residualsOn(series, paths));

/**
 * The final fit, from constants near their optimum. Segments are joined for as long as the data allow it, which is to
 * whole trajectories unless the system is chaotic or leaves something out.
 */
export function settle(system: System, whole: Series, rules: Rules = {}): SystemFit | undefined {
  const on = (spans: Span[], from: Start, series = whole, goal?: number): (Shot & { series: Series }) | undefined => {
    const cut = { ...series, spans };
    const shot = descend(from, cut, { ...CLOSE, goal }, rules);
    return shot && { ...shot, series: cut };
  };
  const given = { system, paths: whole.smoothed };
  // A group's own constants may lie far from those that suit all groups.
  const start = { ...((rules.groups && on(segmentsOf(whole, 0), given)) ?? given), paths: whole.smoothed };
  const cycles = on(segmentsOf(whole, CYCLE), start) ?? on(segmentsOf(whole, 0), start);
  if (!cycles) return undefined;
  const split = withoutStuckSegments(cycles, cycles.series);
  const first =
    (split.length > cycles.series.spans.length && on(split, { ...cycles, paths: whole.smoothed })) || cycles;
  const series = weighedOn(whole, first);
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
  return concluded(best, best.series, rules);
}

function concluded(shot: Shot, series: Series, rules: Rules): SystemFit {
  const { spans, states, strays, weights, uncertainties } = series;
  const { rank, parts, variances } = new Shooting(shot.system, series, REPORTING, rules).leeway(shot);
  const count = rowsIn(spans) * states;
  const freedom = Math.max(0, count - sum(strays.map(({ size }) => size)) - spans.length * states - rank);
  // Each state's residuals were divided by their own root mean square, so their squares add up to their count.
  const noise = noiseOf(count, freedom, uncertainties && 1);
  // The states are weighed by variances that are only estimates. This is Meier's correction for a weighted mean, at equal weights.
  const widening = uncertainties || freedom === 0 ? 1 : Math.sqrt(1 + (4 * (states - 1)) / freedom);
  const scatters = shot.paths.map((path, state) => {
    const isSound = (_: number, row: number): boolean => !strays[state].has(row);
    const deviations = weights[state].map((weight) => (noise.deviation * Math.sqrt(variances[state])) / weight);
    return scatterOf(path.filter(isSound), deviations.filter(isSound));
  });
  return {
    ...shot,
    series,
    leeways: parts.map((part) => ({ ...part, axes: part.axes.map((axis) => axis.map((move) => widening * move)) })),
    noise,
    freedom,
    chiSquare: uncertainties ? count * shot.error : null,
    scatters,
    isExplained: new Evidence(series).judge(shot).isExplained,
  };
}

/** Fits again without the values that a fit under Cauchy's loss misses by far. It finds strays that neighbours hide, as in a run or at an end. */
export function withoutStrays(plain: SystemFit, data: Trajectories, rules: Rules): SystemFit | undefined {
  // Every value is judged as it was measured, so one that only looked stray comes back.
  const measured = { ...plain.series, columns: data.columns, strays: plain.paths.map(() => new Set<number>()) };
  const robust = underCauchy<Shot>(
    plain,
    rowsIn(data.spans) * data.states - plain.freedom,
    (shot) => {
      const { weights } = weighedOn(measured, shot);
      return residualsOn(data, shot.paths).map((own, i) => own.map((residual, row) => residual * weights[i][row]));
    },
    (shot, factors) => {
      const series = weighedOn(measured, shot);
      const weights = series.weights.map((own, i) => own.map((weight, row) => weight * factors[i][row]));
      return descend(shot, { ...series, weights }, ROUGH, rules) ?? shot;
    },
  );
  const most = strayCutoff(Math.max(1, plain.freedom)) * Math.max(1, robust.scale);
  const strays = robust.residuals.map((own) => new Set([...own.keys()].filter((row) => Math.abs(own[row]) > most)));
  const columns = data.columns.map((values, i) =>
    values.map((value, row) => (strays[i]?.has(row) ? robust.paths[i][row] : value)),
  );
  return settle(robust.system, seriesOf({ ...data, columns }, strays), rules);
}
