// Turns the equations that a search kept into its report: a front with one pick, scored on rows that played no part.
import { conventional, withNaturalSigns } from '../syntax/conventions.js';
import { CLEARLY_LOWER, Cost, roundingError } from './cost.js';
import { namesFor } from './naming.js';
import type { Curve } from '../prediction.js';
import type { Dataset } from '../dataset.js';
import {
  complexityOf,
  constant,
  constantsOf,
  mapConstants,
  nodesOf,
  shapeOf,
  usesInput,
  type Expression,
} from '../syntax/expression.js';
import { finish, writeOut, type Written } from '../fitting/fit.js';
import type { FunctionName } from '../syntax/functions.js';
import { LeastSquares, measure, polish, type StoppingRule, type Fitted } from '../fitting/least-squares.js';
import type { Variable } from '../syntax/names.js';
import { toText } from '../syntax/notation.js';
import { interpolates, type Dependence } from './evidence.js';
import { choose, dependenceOf, paretoFront } from './pick.js';
import { farRows, withoutStrays, type FarRow } from './strays.js';
import type { EquationSettings } from '../settings.js';
import type { Levels } from './levels.js';
import type { PoleCheck } from './poles.js';
import { multiplesOfPi } from '../syntax/numbers.js';
import { AGREEMENT, prune, roundings, type Role } from '../fitting/pruning.js';
import { errorsOf, rangeOf, type Errors, type Measurements, type Rows } from '../numerics/rows.js';
import { Random } from '../../random.js';
import { sampleRows } from '../fitting/starts.js';
import { BLOCK } from '../numerics/simd/loops.js';
import { unitsOfConstants, withUnitsInConstants, type ConstantUnits } from '../units/constants.js';
import { valuesOf } from '../numerics/tape.js';

/** The search has brought every equation near its optimum. */
const CLOSE: StoppingRule = { iterations: 15, tolerance: 1e-8 };
/** Snapping a constant may raise χ² by this much, which a true value does about once in a hundred times. */
const MAX_SNAP_CHI_SQUARE = 7;

/** A table that is only reported on, with the same inputs in the same order. */
export interface TestTable extends Measurements {
  file: string;
}

export interface Equation extends Written, Partial<ConstantUnits> {
  /** With its fitted constants named, as in `constants`. */
  form: string;
  complexity: number;
  constants: Record<string, number>;
  standardErrors: Record<string, number | null>;
  /** On every row that is neither held out nor set aside. */
  train: Errors;
  heldOut: Errors | null;
  /** An error is not finite, and so null in JSON, where the equation is undefined in a row of the file. */
  tests: (Errors & { file: string })[];
  /** What `predict` evaluates. */
  tree: Expression;
  /** With groups, `expression` is the form, and `constants` holds the shared ones. Each group has all of its own. */
  groups?: Record<string, Pick<Equation, 'constants' | 'standardErrors' | 'units'>>;
  /** By group, for `predict`. */
  curves?: Curve[];
}

export interface FittedInput extends Variable {
  range: [number, number];
}

export interface Discovery {
  /** Simplest first. */
  front: Equation[];
  best: Equation;
  /** Where `best` is in `front`. */
  pick: number;
  /** Which of the search's solutions `best` was fitted from, unless it is the constant. */
  source?: number;
  /** False when nothing beats a constant by more than chance would. `best` is then that constant. */
  relationFound: boolean;
  exact: boolean;
  inputs: FittedInput[];
  target: Variable;
  /** What the constants minimise. `mixed` allows for noise that was found to grow with the target. */
  error: Dataset['error'] | 'mixed';
  pickedBy: 'validation' | 'cross-validation' | 'training error' | 'error and size';
  /** `strays` counts the rows that were set aside, which are in no fit and no error. */
  rows: { train: number; validation: number; heldOut: number; strays: number };
  /** The rows that the pick misses by far. A result that was stored before 0.4.0 lacks this field and those below. */
  farRows?: FarRow[];
  /** Null where the pick's residuals are about independent. Otherwise the standard errors are widened to match. */
  dependence?: Dependence | null;
  /** Whether the pick has a number for each distinct value of its inputs. It is then never `exact`. */
  interpolates?: boolean;
  /** Of the pick, where the rows have given uncertainties and no groups. */
  chiSquare?: number;
  degreesOfFreedom?: number;
}

/** `widening` multiplies the standard errors. */
function report({ expression }: Fitted, dataset: Dataset, tests: TestTable[], widening: number): Equation {
  const { variables, seen, heldOut, units } = dataset;
  const names = namesFor(expression, dataset);
  const byName = <T>(values: T[]): Record<string, T> =>
    Object.fromEntries(values.map((value, slot) => [names[slot], value]));
  const errorsOn = (inputs: Float64Array[], target: Float64Array): Errors =>
    errorsOf(valuesOf(expression, inputs, target.length), target);
  const filled = mapConstants(expression, ({ value }) => constant(value));
  return {
    ...writeOut(filled, variables, seen),
    form: toText(
      mapConstants(expression, ({ value }, slot) => ({ op: 'constant', value, name: names[slot] })),
      variables,
    ),
    complexity: complexityOf(expression),
    constants: byName(constantsOf(expression).map(({ value }) => value)),
    standardErrors: byName(
      new LeastSquares(expression, seen).standardErrors().map((error) => error && widening * error),
    ),
    ...(units && unitsOfConstants(expression, names, units)),
    train: errorsOn(seen.inputs, seen.target),
    heldOut: heldOut && errorsOn(heldOut.inputs, heldOut.target),
    tests: tests.map(({ file, inputs, target }) => ({
      file,
      ...errorsOn(
        inputs.map(({ values }) => values),
        target.values,
      ),
    })),
    tree: filled,
  };
}

/** A multiple of a power of π that agrees with a constant too closely for chance, or else a round number that does. */
function snapTargets(role: Role): number[] {
  const round = roundings(role);
  if (role.kind === 'exponent') return round;
  const named = multiplesOfPi(role.value, AGREEMENT * role.standardError);
  return named.length > 0 ? named.slice(0, 1) : round;
}

/** Takes the usual form, and snaps to round values the constants that the training rows leave no doubt about. */
function snap(fitted: Fitted, { scoring }: Dataset, cost: Cost, functions: readonly FunctionName[]): Fitted {
  if (nodesOf(fitted.expression).some((node) => 'name' in node) || !usesInput(fitted.expression)) return fitted;
  const tolerable = ({ error }: Fitted): number =>
    (error + cost.floor) * (1 + MAX_SNAP_CHI_SQUARE / Math.max(1, cost.rows - constantsOf(fitted.expression).length));
  const usual = measure(conventional(fitted.expression), scoring);
  return prune(
    usual.error < tolerable(fitted) ? usual : fitted,
    scoring,
    { functions, targets: snapTargets, cost: (other) => cost.of(other), tolerable },
    cost.floor,
  );
}

/** Gives the sign that an expression has throughout the rows, or 0 if it has none. */
function signOver(all: Rows): (node: Expression) => number {
  const { inputs, count } = sampleRows(all, BLOCK, new Random('signs'));
  return (node) => {
    const [low, high] = rangeOf(valuesOf(node, inputs, count));
    return low >= 0 ? 1 : high <= 0 ? -1 : 0;
  };
}

/** `solutions` are those that the search kept: its survivors and the best of each niche. */
export function summarize(
  {
    dataset: given,
    levels,
    poles,
    settings,
  }: { dataset: Dataset; levels: Levels; poles: PoleCheck; settings: EquationSettings },
  solutions: Expression[],
  tests: TestTable[] = [],
): Discovery {
  const isPaper = settings.fitting === 'paper';
  const searched = [polish(constant(0), given.scoring, CLOSE), ...solutions.map((one) => measure(one, given.scoring))];
  const { rest: dataset, strays } = isPaper
    ? { rest: given, strays: [] }
    : withoutStrays(
        given,
        paretoFront(searched, roundingError(given.scoring)).map(({ expression }) => expression),
      );
  const { scoring, seen, validation, heldOut, variables } = dataset;
  const cost = new Cost(scoring.count, roundingError(scoring));
  const tame = (next: Fitted, fallback: Fitted): Fitted => (isPaper || poles.passes(next.expression) ? next : fallback);

  const fits = [constant(0), ...solutions].map((expression) => {
    const fitted = tame(polish(expression, scoring, CLOSE), measure(expression, scoring));
    return isPaper ? fitted : tame(snap(fitted, dataset, cost, settings.functions), fitted);
  });
  const distinct = new Map(fits.toSorted((a, b) => b.error - a.error).map((fit) => [shapeOf(fit.expression), fit]));
  const usable = [...distinct.values()].filter(
    ({ expression, error }) => error < Infinity && (isPaper || poles.passesEveryRow(expression)),
  );
  const mayReweigh = settings.error === 'auto' && dataset.error === 'absolute';
  const choice = isPaper
    ? undefined
    : choose(
        usable.map(({ expression }) => expression),
        dataset,
        levels,
        mayReweigh,
      );
  const picked = choice ? usable[choice.index] : paretoFront(usable, cost.floor).at(-1)!;
  const reweigh = (rows: Rows): Rows => (choice && usesInput(picked.expression) ? choice.reweigh(rows) : rows);
  const weighed = reweigh(seen);

  const complete = ({ expression }: Fitted): Fitted => {
    const { units, constantNames } = dataset;
    const start = units && !constantNames ? withUnitsInConstants(expression, units) : expression;
    const finished = finish(start, weighed, CLOSE);
    const isTame = finished.error < Infinity && (isPaper || poles.passesEveryRow(finished.expression));
    const fitted = isTame ? finished : measure(expression, weighed);
    // A constant that the user named means what the user's form says, whatever its sign.
    return constantNames ? fitted : { ...fitted, expression: withNaturalSigns(fitted.expression, signOver(seen)) };
  };
  const best = complete(picked);
  const size = complexityOf(best.expression);
  const others = paretoFront(
    paretoFront(usable, cost.floor)
      .filter((fit) => fit !== picked)
      .map(complete),
    cost.floor,
  );
  // The pick is always on the front, so it displaces an entry that fits a little better but failed validation.
  const entries = [
    ...others.filter(({ expression, error }) => complexityOf(expression) < size && error > best.error),
    best,
    ...others.filter(
      ({ expression, error }) => complexityOf(expression) > size && error + cost.floor < CLEARLY_LOWER * best.error,
    ),
  ];
  const final = { ...dataset, seen: weighed };
  const dependence = isPaper ? null : dependenceOf(best.expression, final);
  const widening = dependence ? Math.sqrt(seen.count / dependence.independentRows) : 1;
  const front = entries.map((entry) => report(entry, final, tests, widening));
  const pick = entries.indexOf(best);
  const fitsAnything = interpolates(best.expression, seen);
  return {
    front,
    best: front[pick],
    pick,
    source: fits.indexOf(picked) > 0 ? fits.indexOf(picked) - 1 : undefined,
    relationFound: usesInput(best.expression),
    exact: cost.isExact(best) && !fitsAnything,
    inputs: variables.inputs.map((variable, i) => ({ ...variable, range: rangeOf(seen.inputs[i]) })),
    target: variables.target,
    error: weighed === seen ? dataset.error : 'mixed',
    pickedBy: isPaper ? 'training error' : validation ? 'validation' : 'cross-validation',
    rows: {
      train: seen.count - (validation?.count ?? 0),
      validation: validation?.count ?? 0,
      heldOut: heldOut?.count ?? 0,
      strays: strays.length,
    },
    farRows: isPaper ? [] : farRows(best.expression, { ...given, whole: reweigh(given.whole) }, strays),
    dependence,
    interpolates: fitsAnything,
    ...(weighed.variance && {
      chiSquare: best.error / weighed.variance,
      degreesOfFreedom: seen.count - constantsOf(best.expression).length,
    }),
  };
}
