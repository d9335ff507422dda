// Turns fitted systems into what is reported: a front with one pick, scored on rows that played no part.
import { mean, minBy } from '../../statistics.js';
import { evenly } from '../../report/parts/lists.js';
import { doubtOnChiSquare, doubtsOn, estimatesOf, type Estimates } from '../fitting/inference.js';
import { byGroups } from '../fitting/groups.js';
import { constantNames } from '../fitting/model.js';
import type { Constraints } from '../fitting/joint.js';
import { rangeOf, type Errors } from '../numerics/rows.js';
import { paretoFront } from '../pick/pick.js';
import { isLiteral, literal } from '../syntax/expression.js';
import type { Variable } from '../syntax/names.js';
import { UNBALANCED, type ConstantUnits } from '../units/constants.js';
import type { TableUnits } from '../units/unit.js';
import { Evidence } from './evidence.js';
import { settle, type SystemFit } from './fit.js';
import { followAll, followNew, keptRows } from './held-out.js';
import type { SystemCurve } from './paths.js';
import type { SystemProblem } from './problem.js';
import { shoot } from './refiner.js';
import { CYCLE, indicesOf, segmentsOf, spansOf, type Span, type Trajectories } from './series.js';
import {
  asFlows,
  filledIn,
  joined,
  latexLines,
  sizeOf,
  systemPython,
  systemText,
  withConstants,
  withNames,
  type System,
} from './system.js';
import { balanced, unitsOfSystem } from './units.js';

/** Fitting to every row is costly, so only so many of the best systems are compared on them, and so many fill the front. */
const FINALISTS = { best: 4, smaller: 6, larger: 2 };

/** Runs are compared stretch by stretch, and fewer than these could not show a steady lead. */
const LEAST_STRETCHES = 8;

/** A table's trajectories, with how many of each one's first rows were fitted. */
export interface Split {
  data: Trajectories;
  kept: number[];
  columns: Variable[];
  units?: TableUnits;
  /** The trajectories' names. */
  labels?: string[];
}

export interface SystemErrors extends Errors {
  /** Each state's NMSE, by its column. `mse` and `nmse` are the means over the states. */
  states: Record<string, number>;
  /** The NMSE of each trajectory, or of parts of each where there are few. Runs from before 0.5.0 have none. */
  stretches?: number[];
}

/** With groups, its constants are the shared ones. */
export interface ReportedSystem extends Estimates, Partial<ConstantUnits> {
  /** A line for each rate. */
  expression: string;
  /** With its constants named. */
  form: string;
  latex: string;
  /** A module that defines `equation`, which takes the states and returns a tuple of their rates. */
  python: string;
  complexity: number;
  /** Null without uncertainties. */
  chiSquare: number | null;
  degreesOfFreedom: number;
  /** Null unless trajectories have constants of their own. */
  groups: Record<string, Estimates & Partial<ConstantUnits> & { expression: string }> | null;
  /** Reasons to doubt the constants, in sentences. */
  warnings: string[];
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
  /** With numbers for the constants that all trajectories share. */
  rates: System;
  /** What is integrated: one for each group, or one in all. */
  curves: SystemCurve[];
  /** Each column's least and greatest value in the fitted rows. Runs from before 0.5.0 have only the states'. */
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

type Inference = Pick<StoredSystem, keyof Estimates | keyof ConstantUnits | 'groups' | 'warnings' | 'curves'>;

function inferenceOf(
  { values, leeways, noise, freedom, chiSquare, scatters }: SystemFit,
  system: System,
  { columns, units: table, labels = [] }: Split,
  { shared, bounds }: Constraints,
): Inference {
  const names = constantNames(joined(system));
  const trees = values.map((own) => withConstants(system, own));
  const estimates = (at: number, slots?: number[]): Estimates & Partial<ConstantUnits> => ({
    ...estimatesOf(names, values[at], leeways[at], noise, bounds, slots),
    ...(table && unitsOfSystem(trees[at], table)),
  });
  const common = estimates(0, shared);
  const doubts = values.map((own, at) => doubtsOn(names, own, leeways[at], noise, bounds));
  const groupOf = (tree: System, at: number): [string, NonNullable<Inference['groups']>[string]] => [
    labels[at],
    { ...estimates(at), expression: systemText(filledIn(tree), columns) },
  ];
  const { deviation, quantile } = noise;
  return {
    ...common,
    groups: shared ? Object.fromEntries(trees.map(groupOf)) : null,
    warnings: [
      ...(shared ? byGroups(doubts, labels) : doubts[0]),
      ...(chiSquare === null ? [] : doubtOnChiSquare(chiSquare, freedom)),
      ...(common.unitsBalance === false ? [UNBALANCED] : []),
    ],
    curves: trees.map((tree, at) => ({
      tree,
      spread: Number.isFinite(deviation)
        ? { axes: leeways[at].axes.map((axis) => axis.map((move) => move * deviation)), scatters, quantile }
        : null,
    })),
  };
}

function stretchesOf(spans: Span[]): Span[] {
  return spans.flatMap(([from, to]) => {
    const parts = Math.min(to - from, Math.ceil(LEAST_STRETCHES / spans.length));
    const cut = (part: number): number => from + Math.floor((part * (to - from)) / parts);
    return indicesOf([0, parts]).map((part): Span => [cut(part), cut(part + 1)]);
  });
}

/** `system` has a name for each constant. `shared` is given only where trajectories have constants of their own. */
export function report(
  fit: SystemFit,
  system: System,
  split: Split,
  tests: TestTrajectories[] = [],
  constraints: Constraints = {},
): StoredSystem {
  const { series } = fit;
  const { data, kept, columns, labels = [] } = split;
  const { shared } = constraints;
  const byState = (values: number[]): Record<string, number> =>
    Object.fromEntries(values.map((value, state) => [columns[state].name, value]));
  // The variance is that of the fitted rows, since a stretch near rest has none but its noise.
  const errorsIn = (paths: Float64Array[], { columns: observed }: Trajectories, spans: Span[]): SystemErrors => {
    const squaresIn = (rows: number[]): number[] =>
      paths.map((path, state) => mean(rows.map((row) => (observed[state][row] - path[row]) ** 2)));
    const sharesOf = (squares: number[]): number[] => squares.map((square, i) => square / series.scales[i] ** 2);
    const squares = squaresIn(spans.flatMap(indicesOf));
    return {
      mse: mean(squares),
      nmse: mean(sharesOf(squares)),
      states: byState(sharesOf(squares)),
      stretches: stretchesOf(spans).map((span) => mean(sharesOf(squaresIn(indicesOf(span))))),
    };
  };
  const paths = followAll(system, fit.paths, data, kept);
  const heldOut = data.spans
    .map(([from, to], index): Span => [from + kept[index], to])
    .filter(([from, to]) => from < to);
  const fitted = keptRows(data, kept);
  const rates = filledIn(system, shared);
  const own =
    shared &&
    fit.values.map((values, at): [string, number[]] => [
      labels[at],
      values.filter((_, slot) => !shared.includes(slot)),
    ]);
  const statesAt = (values: Float64Array[], row: number): number[] => values.map((path) => path[row]);
  return {
    expression: systemText(rates, columns),
    form: systemText(system, columns),
    latex: `\\begin{aligned} ${latexLines(rates, columns).join(' \\\\ ').replaceAll(' = ', ' &= ')} \\end{aligned}`,
    python: systemPython(rates, columns, own),
    complexity: sizeOf(system),
    ...inferenceOf(fit, system, split, constraints),
    chiSquare: fit.chiSquare,
    degreesOfFreedom: fit.freedom,
    starts: fitted.map(([first]) => byState(statesAt(paths, first))),
    segments: series.spans.length,
    noise: series.isNoiseRelative ? 'relative' : 'absolute',
    explained: fit.isExplained,
    train: errorsIn(fit.paths, series, spansOf(fitted)),
    heldOut: heldOut.length > 0 ? errorsIn(paths, data, heldOut) : null,
    tests: tests.map((test) => ({
      file: test.file,
      ...errorsIn(followNew(system, test.data), test.data, test.data.spans),
    })),
    rates,
    ranges: series.columns.map(rangeOf),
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
  const flowsOf = (system: System): System => balanced(asFlows(system), problem.units);
  const still = series.scales.map(() => literal(0));
  const cycles = { ...series, spans: segmentsOf(series, CYCLE) };
  const evidence = new Evidence(cycles);
  const finalists = [still, ...solutions.slice(0, FINALISTS.best)].flatMap((system) => {
    const shot = shoot(system, cycles, series.smoothed);
    return shot ? [evidence.judge(shot)] : [];
  });
  const picked = minBy(finalists, ({ cost }) => cost).system;
  const best = settle(flowsOf(picked), series) ?? settle(still, series)!;

  const shots = solutions.flatMap((system) => shoot(flowsOf(system), sample, sample.smoothed, Infinity) ?? []);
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
