// Turns fitted systems into what is reported: a front with one pick, scored on rows that played no part.
import { mean, minBy, studentQuantile } from '../../statistics.js';
import { evenly } from '../../report/parts/lists.js';
import { rangeOf, type Errors } from '../numerics/rows.js';
import { paretoFront } from '../pick/pick.js';
import { constantsOf, isLiteral, literal } from '../syntax/expression.js';
import type { Variable } from '../syntax/names.js';
import { Evidence } from './evidence.js';
import { settle, type SystemFit } from './fit.js';
import { followAll, followNew, keptRows } from './held-out.js';
import { integrate } from './integration.js';
import { between } from './smoothing.js';
import type { SystemProblem } from './problem.js';
import { shoot } from './refiner.js';
import { CYCLE, indicesOf, rowsIn, segmentsOf, timesOf, type Course, type Span, type Trajectories } from './series.js';
import {
  asFlows,
  filledIn,
  joined,
  latexLines,
  sizeOf,
  systemPython,
  systemText,
  withNames,
  type System,
} from './system.js';

/** Fitting to every row is costly, so only so many of the best systems are compared on them, and so many fill the front. */
const FINALISTS = { best: 4, smaller: 6, larger: 2 };

/** A drawn curve has about so many points, so that one through few rows is still smooth. */
const CURVE_POINTS = 200;

/** A table's trajectories, with how many of each one's first rows were fitted. */
export interface Split {
  data: Trajectories;
  kept: number[];
  columns: Variable[];
}

export interface SystemErrors extends Errors {
  /** Each state's NMSE, by its column. `mse` and `nmse` are the means over the states. */
  states: Record<string, number>;
}

export interface ReportedSystem {
  /** A line for each rate. */
  expression: string;
  /** With its constants named. */
  form: string;
  latex: string;
  /** A module that defines `equation`, which takes the states and returns a tuple of their rates. */
  python: string;
  complexity: number;
  constants: Record<string, number>;
  standardErrors: Record<string, number | null>;
  /** At 95%. */
  intervals: Record<string, [number, number] | null>;
  covariance: (number | null)[][];
  degreesOfFreedom: number;
  /** Each fitted trajectory's states at its first row, by column. */
  starts: Record<string, number>[];
  /** The stretches that were integrated, each from a fitted start. More than the trajectories if one start could not carry them. */
  segments: number;
  noise: 'absolute' | 'relative';
  /** Whether the residuals are independent noise. If not, the standard errors are too small. */
  explained: boolean;
  train: SystemErrors;
  /** An error is not finite, and so null in JSON, where the system cannot be integrated that far. */
  heldOut: SystemErrors | null;
  tests: (SystemErrors & { file: string })[];
}

export interface StoredSystem extends ReportedSystem {
  /** What `predict` integrates. */
  rates: System;
  /** Each state's least and greatest value in the fitted rows. */
  ranges: [number, number][];
  /** Each segment's first row among the fitted ones, and its states there. */
  restarts: [row: number, states: number[]][];
}

export interface Findings {
  /** Simplest first. */
  front: StoredSystem[];
  /** Where the pick is in `front`. */
  pick: number;
  /** False when no system beats a random walk by more than chance would. */
  relationFound: boolean;
}

export interface TestTrajectories {
  file: string;
  data: Trajectories;
}

/** The fitted paths of a stored system, over the rows that it was fitted to. */
export function pathsOf({ rates, restarts }: StoredSystem, course: Course): Float64Array[] {
  const spans = restarts.map(([row], index): [number, number] => [
    row,
    restarts[index + 1]?.[0] ?? timesOf(course).length,
  ]);
  return integrate(
    rates,
    { ...course, spans },
    restarts.map(([, states]) => states),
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

/** `system` has a name for each constant. */
export function report(
  fit: SystemFit,
  system: System,
  { data, kept, columns }: Split,
  tests: TestTrajectories[] = [],
): StoredSystem {
  const { series, covariance } = fit;
  const byState = (values: number[]): Record<string, number> =>
    Object.fromEntries(values.map((value, state) => [columns[state].name, value]));
  // The variance is that of the fitted rows, since a stretch near rest has none but its noise.
  const errorsIn = (paths: Float64Array[], { columns: observed }: Trajectories, rows: number[]): SystemErrors => {
    const squares = paths.map((path, state) => mean(rows.map((row) => (observed[state][row] - path[row]) ** 2)));
    const shares = squares.map((square, state) => square / series.scales[state] ** 2);
    return { mse: mean(squares), nmse: mean(shares), states: byState(shares) };
  };
  const paths = followAll(system, fit.paths, data, kept);
  const heldOut = data.spans.flatMap(([from, to], index) => indicesOf([from + kept[index], to]));
  const constants = constantsOf(joined(system));
  const degreesOfFreedom = (rowsIn(series.spans) - series.spans.length) * series.states - constants.length;
  const errors = covariance.map((row, slot) => (row[slot] === null ? null : Math.sqrt(row[slot])));
  const byName = <T>(value: (slot: number) => T): Record<string, T> =>
    Object.fromEntries(constants.map(({ name }, slot) => [name, value(slot)]));
  const rates = filledIn(system);
  const statesAt = (values: Float64Array[], row: number): number[] => values.map((path) => path[row]);
  return {
    expression: systemText(rates, columns),
    form: systemText(system, columns),
    latex: `\\begin{aligned} ${latexLines(rates, columns).join(' \\\\ ').replaceAll(' = ', ' &= ')} \\end{aligned}`,
    python: systemPython(rates, columns),
    complexity: sizeOf(system),
    constants: byName((slot) => constants[slot].value),
    standardErrors: byName((slot) => errors[slot]),
    intervals: byName((slot) => {
      const [{ value }, error] = [constants[slot], errors[slot]];
      const half = error === null ? null : error * studentQuantile(degreesOfFreedom);
      return half === null ? null : [value - half, value + half];
    }),
    covariance,
    degreesOfFreedom,
    starts: keptRows(data, kept).map(([first]) => byState(statesAt(paths, first))),
    segments: series.spans.length,
    noise: series.isNoiseRelative ? 'relative' : 'absolute',
    explained: fit.isExplained,
    train: errorsIn(fit.paths, series, series.spans.flatMap(indicesOf)),
    heldOut: heldOut.length > 0 ? errorsIn(paths, data, heldOut) : null,
    tests: tests.map((test) => ({
      file: test.file,
      ...errorsIn(followNew(system, test.data), test.data, test.data.spans.flatMap(indicesOf)),
    })),
    rates,
    ranges: system.map((_, state) => rangeOf(series.columns[state])),
    restarts: series.spans.map(([row]) => [row, statesAt(fit.paths, row)]),
  };
}

/** `solutions` are those that the search kept, best first. The pick is made before any held-out row is read. */
export function summarize(
  problem: SystemProblem,
  solutions: System[],
  split: Split,
  tests: TestTrajectories[] = [],
): Findings {
  const { series, sample, columns } = problem;
  const still = series.scales.map(() => literal(0));
  const cycles = { ...series, spans: segmentsOf(series, CYCLE) };
  const evidence = new Evidence(cycles);
  const finalists = [still, ...solutions.slice(0, FINALISTS.best)].flatMap((system) => {
    const shot = shoot(system, cycles, series.smoothed);
    return shot ? [evidence.judge(shot)] : [];
  });
  const picked = minBy(finalists, ({ cost }) => cost).system;
  const best = settle(asFlows(picked), series) ?? settle(still, series)!;

  const shots = solutions.flatMap((system) => shoot(asFlows(system), sample, sample.smoothed, Infinity) ?? []);
  const others = paretoFront(
    shots.map((shot) => ({ ...shot, expression: joined(shot.system) })),
    0,
  ).map(({ system }) => system);
  const size = sizeOf(best.system);
  const settled = (systems: System[]): SystemFit[] => systems.flatMap((system) => settle(system, series) ?? []);
  const fits = [
    ...settled(
      evenly(
        others.filter((system) => sizeOf(system) < size),
        FINALISTS.smaller,
      ),
    ),
    best,
    ...settled(others.filter((system) => sizeOf(system) > size).slice(0, FINALISTS.larger)),
  ];
  return {
    front: fits.map((fit) => report(fit, withNames(fit.system, columns), split, tests)),
    pick: fits.indexOf(best),
    relationFound: !best.system.every((rate) => isLiteral(rate, 0)),
  };
}
