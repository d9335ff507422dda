// Turns the equations that a search kept into its report: a front with one pick, scored on rows that played no part.
import type { Dataset } from '../dataset.js';
import { constantsIn, grouped, measured, refit, type Grouped } from '../fitting/grouped.js';
import type { Fitted } from '../fitting/least-squares.js';
import { rangeOf, type Rows } from '../numerics/rows.js';
import type { EquationSettings } from '../settings.js';
import { complexityOf, constant, shapeOf, usesInput, type Expression } from '../syntax/expression.js';
import type { Variable } from '../syntax/names.js';
import { CLEARLY_LOWER, Cost, roundingError } from './cost.js';
import { interpolates, type Dependence } from './evidence.js';
import { CLOSE, Finisher } from './finishing.js';
import type { Levels } from './levels.js';
import { choose, dependenceOf, paretoFront } from './pick.js';
import type { Tameness } from './poles.js';
import { report, type Equation, type TestTable } from './report.js';
import { snap } from './snapping.js';
import { farRows, withoutStrays, type FarRow } from './strays.js';

export type { Equation, TestTable };

/** Every group is refitted many times for each equation, so with groups only the front and so many of the best are judged. */
const GROUPED_LEADERS = 12;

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
  /** By `error and size` only in a search with groups that ended before 0.5.0. */
  pickedBy: 'validation' | 'cross-validation' | 'training error' | 'error and size';
  /** `strays` counts the rows that were set aside, which are in no fit and no error. */
  rows: { train: number; validation: number; heldOut: number; strays: number };
  /** The rows that the pick misses by far. A result that was stored before 0.4.0 lacks this field and those below. */
  farRows?: FarRow[];
  /** Null where the pick's residuals are about independent. Otherwise the standard errors are widened to match. */
  dependence?: Dependence | null;
  /** Whether the pick has a number for each distinct value of its inputs. It is then never `exact`. */
  interpolates?: boolean;
  /** Of the pick, where the rows have given uncertainties. */
  chiSquare?: number;
  degreesOfFreedom?: number;
}

/** What the pick needs of a problem. */
export interface Searched {
  dataset: Dataset;
  levels: Levels;
  poles: Tameness;
  settings: EquationSettings;
  /** The equations that its solutions stand for, in their order, and any others after them. */
  candidatesOf?(solutions: Expression[]): Grouped[];
}

function shortlist(fits: Fitted[], cost: Cost): Fitted[] {
  const leaders = fits.toSorted((a, b) => cost.of(a) - cost.of(b)).slice(0, GROUPED_LEADERS);
  return [...new Set([...paretoFront(fits, cost.floor), ...leaders])];
}

/** `solutions` are those that the search kept: its survivors and the best of each niche. */
export function summarize(problem: Searched, solutions: Expression[], tests: TestTable[] = []): Discovery {
  const { dataset: given, levels, poles, settings } = problem;
  const { groups } = given;
  const isPaper = settings.fitting === 'paper';
  const flat = groups ? grouped(constant(0), new Map(groups.sampled.map((id) => [id, [0]])), []) : constant(0);
  const candidates = problem.candidatesOf?.(solutions) ?? solutions;
  const searched = [refit(flat, given.scoring, CLOSE), ...candidates.map((one) => measured(one, given.scoring))];
  const { rest: dataset, strays } = isPaper
    ? { rest: given, strays: [] }
    : withoutStrays(
        given,
        paretoFront(searched, roundingError(given.scoring)).map(({ expression }) => expression),
      );
  const { scoring, seen, validation, heldOut, variables } = dataset;
  const cost = new Cost(scoring.count, roundingError(scoring));
  const tame = (next: Fitted, fallback: Fitted): Fitted => (isPaper || poles.passes(next.expression) ? next : fallback);

  const fits = [flat, ...candidates].map((expression) => {
    const fitted = tame(refit(expression, scoring, CLOSE), measured(expression, scoring));
    return isPaper ? fitted : tame(snap(fitted, dataset, cost, settings.functions), fitted);
  });
  const distinct = new Map(fits.toSorted((a, b) => b.error - a.error).map((fit) => [shapeOf(fit.expression), fit]));
  const defined = [...distinct.values()].filter(
    ({ expression, error }) => error < Infinity && (isPaper || poles.passesEveryRow(expression)),
  );
  const usable = groups ? shortlist(defined, cost) : defined;
  const mayReweigh = settings.error === 'auto' && dataset.error === 'absolute';
  const makePick = (): { picked: Fitted; best: Fitted; finisher: Finisher; reweigh: (rows: Rows) => Rows } => {
    const equations = usable.map(({ expression }) => expression);
    const choice = isPaper ? undefined : choose(equations, dataset, levels, mayReweigh);
    const picked = choice ? usable[choice.index] : paretoFront(usable, cost.floor).at(-1)!;
    const reweigh = (rows: Rows): Rows => (choice && usesInput(picked.expression) ? choice.reweigh(rows) : rows);
    const finisher = new Finisher({ ...dataset, seen: reweigh(seen) }, settings, poles);
    const best = finisher.finish(picked.expression, true);
    if (best.error < Infinity || usable.length === 1) return { picked, best, finisher, reweigh };
    // It is undefined in a group that was not compared.
    usable.splice(usable.indexOf(picked), 1);
    return makePick();
  };
  const { picked, best, finisher, reweigh } = makePick();
  const final = finisher.dataset;
  const weighed = final.seen;
  const size = complexityOf(best.expression);
  const others = paretoFront(
    paretoFront(usable, cost.floor)
      .filter((fit) => fit !== picked)
      .map(({ expression }) => finisher.finish(expression, false)),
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
  const dependence = isPaper ? null : dependenceOf(best.expression, final);
  const widening = dependence ? Math.sqrt(seen.count / dependence.independentRows) : 1;
  const front = entries.map((entry) => report(entry.expression, final, tests, widening));
  const pick = entries.indexOf(best);
  const fitsAnything = interpolates(best.expression, seen);
  const source = fits.indexOf(picked) - 1;
  return {
    front,
    best: front[pick],
    pick,
    source: source >= 0 && source < solutions.length ? source : undefined,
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
      degreesOfFreedom: seen.count - constantsIn(best.expression),
    }),
  };
}
