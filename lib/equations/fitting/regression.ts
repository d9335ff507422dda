// Fits the constants of one equation that the user wrote, to all rows or to each group of them.
import { InputError } from '../../errors.js';
import { counted, listed } from '../../report/parts/words.js';
import { sum } from '../../statistics.js';
import { brief } from '../../tables/names.js';
import {
  checkMeasurements,
  errorsOf,
  normalized,
  placeOf,
  selectRows,
  weighRows,
  type Errors,
  type Measurements,
  type Rows,
} from '../numerics/rows.js';
import { valuesOf } from '../numerics/tape.js';
import { curveOf, type Curve } from '../prediction.js';
import { literal, mapConstants, withValues, type Expression } from '../syntax/expression.js';
import { variablesOf, type Variables } from '../syntax/names.js';
import { simplify } from '../syntax/simplification.js';
import { unitsOfConstants, type ConstantUnits } from '../units/constants.js';
import { readFormula, writeOut, type Written } from './fit.js';
import { byGroups, rowsByGroup, writeGroups } from './groups.js';
import { doubtOnChiSquare, doubtsOn, estimatesOf, noiseOf, type Estimates } from './inference.js';
import { leewayOf, partOf } from './joint.js';
import { constantNames, modelOf, type ConstantOptions, type Model } from './model.js';
import { findOptimum, type Optimum } from './optimum.js';
import { soundRows } from './robust.js';
import { countedFrom } from './search/origins.js';
import { stepInterval, stepsOf } from './steps.js';

/** A message lists so many, and `strays` has them all. */
const MOST_STRAYS = 20;

export interface FitOptions extends ConstantOptions {
  /** Minimises the relative error. Uncertainties, if given, come first. */
  relative?: boolean;
  /** Sets stray rows aside. */
  robust?: boolean;
}

export interface GroupFit extends Estimates, Errors, Written, Partial<ConstantUnits> {
  rows: number;
  /** The plain residual sum of squares, whatever the weights. */
  rss: number;
  /** Null without uncertainties. */
  chiSquare: number | null;
  /** Those behind the standard errors. Groups that share constants have those of all their rows. */
  degreesOfFreedom: number;
  /** The inputs that the equation counts from another origin than zero, by identifier. */
  origins: Record<string, number>;
}

/** With groups, its constants are the shared ones, and its errors are over all rows. */
export interface FitResult extends GroupFit {
  groups: Record<string, GroupFit> | null;
  /** The lines that the robust loss set aside. They count in no figure. */
  strays: number[];
  /** Reasons to doubt the fit, in sentences. */
  warnings: string[];
}

/** What groups that are fitted together have in common. */
interface Batch {
  shared: Estimates;
  freedom: number;
  doubts: string[];
  members: { fit: GroupFit; curve: Curve; filled: Expression; doubts: string[]; rows: Rows; predicted: Float64Array }[];
}

export const fitEquation = (data: Measurements, equation: string, options?: FitOptions): FitResult =>
  regress(data, equation, options).result;

/** There is a curve for each group, or one in all. */
export function regress(
  data: Measurements,
  equation: string,
  options: FitOptions = {},
): { result: FitResult; curves: Curve[] } {
  const { relative = false } = options;
  const variables = variablesOf(data);
  const model = modelOf(readFormula(equation, variables), options);
  checkMeasurements(data, relative);
  const rows = weighRows(data, relative);
  const groups = data.group ? rowsByGroup(data.group) : [[...rows.target.keys()]];
  checkCounts(model, groups, data.group?.labels);
  const sets = (model.shared.length > 0 ? [groups] : groups.map((group) => [group])).map((places) =>
    options.robust
      ? soundRows(model, onOneScale(rows, places)).map((kept, at) => kept.map((row) => places[at][row]))
      : places,
  );
  const fitted = new Set(options.robust ? sets.flat(2) : []);
  const strays = options.robust
    ? [...rows.target.keys()].filter((row) => !fitted.has(row)).map((row) => data.lines?.[row] ?? row + 1)
    : [];
  const setAside =
    strays.length > 0
      ? [
          `Set aside as stray, and left out of every figure: ${strays.length > 1 ? 'lines' : 'line'} ${listed(strays.map(String), MOST_STRAYS)}.`,
        ]
      : [];
  const batches = sets.map((places) => fitTogether(model, rows, places, data, variables));
  const members = batches.flatMap((batch) => batch.members);
  const curves = members.map(({ curve }) => curve);
  const doubts = batches.flatMap((batch) => batch.members.map((member) => [...member.doubts, ...batch.doubts]));
  if (!data.group)
    return { result: { ...members[0].fit, groups: null, strays, warnings: [...setAside, ...doubts[0]] }, curves };

  const { name, labels = [] } = data.group;
  const joined = (pick: (member: Batch['members'][number]) => Float64Array): Float64Array =>
    Float64Array.from(members.flatMap((member) => [...pick(member)]));
  const total = (pick: (fit: GroupFit) => number): number => sum(members.map(({ fit }) => pick(fit)));
  const hasOneForm = new Set(members.map(({ fit }) => JSON.stringify(fit.origins))).size === 1;
  const result = {
    origins: hasOneForm ? members[0].fit.origins : {},
    rows: total((fit) => fit.rows),
    ...batches[0].shared,
    units: members[0].fit.units,
    unitsBalance: members[0].fit.unitsBalance,
    rss: total((fit) => fit.rss),
    ...errorsOf(
      joined(({ predicted }) => predicted),
      joined(({ rows }) => rows.target),
    ),
    chiSquare: data.uncertainties ? total((fit) => fit.chiSquare!) : null,
    degreesOfFreedom: sum(batches.map(({ freedom }) => freedom)),
    ...writeGroups(
      hasOneForm ? curves[0].tree : model.expression,
      variables,
      name,
      labels.map((label, at) => [label, members[at].filled]),
    ),
    groups: Object.fromEntries(labels.map((label, at) => [label, members[at].fit])),
    strays,
    warnings: [...setAside, ...byGroups(doubts, labels)],
  };
  return { result, curves };
}

function checkCounts({ start, shared }: Model, groups: number[][], labels?: string[]): void {
  const own = start.length - shared.length;
  const short = labels ? groups.findIndex(({ length }) => length < own) : -1;
  if (short >= 0) {
    throw new InputError(
      `The group "${brief(labels![short])}" has ${counted(groups[short].length, 'row')}, too few for ${own} constants of its own. Remove it, or name constants that all groups have in common with --shared.`,
    );
  }
  const [rows, constants] = [sum(groups.map(({ length }) => length)), own * groups.length + shared.length];
  if (rows < Math.max(constants, 1))
    throw new InputError(`${rows} rows cannot determine ${constants} constants. Add rows, or use fewer constants.`);
}

function onOneScale(all: Rows, places: number[][]): Rows[] {
  const pooled = normalized(selectRows(all, places.flat()));
  let next = 0;
  return places.map((group) =>
    selectRows(
      pooled,
      group.map(() => next++),
    ),
  );
}

/** What to say of inputs that are far from zero. */
function adviceOn({ origins, origin }: Optimum, { inputs }: Variables, isVague: boolean): string[] {
  const far = inputs.flatMap(({ identifier }, index) =>
    origins[index] ? [{ identifier, first: origins[index] }] : [],
  );
  const names = listed(far.map(({ identifier }) => identifier));
  const shifted = listed(
    far.map(({ identifier, first }) => `(${identifier} ${first < 0 ? '+' : '-'} ${Math.abs(first)})`),
  );
  if (origin === 'moved')
    return [
      `The origin is moved: the equation and its constants are for ${shifted} in place of ${names}. The curve is the same, but from zero its constants would be too large or too fine to store.`,
    ];
  if (origin === 'better')
    return [`The rows are far from the origin of ${names}. With ${shifted} in its place, this form fits far better.`];
  return far.length > 0 && isVague
    ? [
        `The rows are far from the origin of ${names}, so a constant that refers to it is very uncertain. Write ${shifted} to have it refer to the first row.`,
      ]
    : [];
}

/** Groups with one residual variance, given by their places in `all`. */
function fitTogether(given: Model, all: Rows, places: number[][], data: Measurements, variables: Variables): Batch {
  const groups = onOneScale(all, places);
  const optimum = findOptimum(given, groups);
  const { model, values, error } = optimum;
  const { expression } = model;
  const trees = values.map((own) => withValues(expression, own));
  const predictions = groups.map(({ inputs, count }, at) => valuesOf(trees[at], inputs, count));
  if (error === Infinity) {
    const row = places.flatMap((group, at) => group.filter((_, i) => !Number.isFinite(predictions[at][i]))).at(0);
    const place = row === undefined ? 'overflows' : `is undefined in ${placeOf(data, row)}`;
    throw new InputError(
      `The equation ${place} for every start tried. Look for a division by zero, or a root or logarithm of a negative number, or give starting values.`,
    );
  }

  const { bounds, shared } = model;
  const names = constantNames(expression);
  const parts = groups.map((rows) => partOf(expression, rows));
  const leeway = leewayOf(parts, values, shared);
  const steps = stepsOf(model, leeway.parts);
  const isShared = ({ slot }: { slot: number }): boolean => shared.includes(slot);
  const spent = leeway.rank + sum(steps.map((step) => (isShared(step) ? 1 : groups.length)));
  const freedom = Math.max(0, sum(groups.map(({ count }) => count)) - spent);
  const { variance } = groups[0];
  const noise = noiseOf(error, freedom, variance);
  const stepsIn = (which: typeof steps, from: number, to?: number): Estimates['intervals'] =>
    Object.fromEntries(
      which.map((step) => [
        names[step.slot],
        stepInterval(model, step, groups.slice(from, to), parts.slice(from, to), values.slice(from, to), noise),
      ]),
    );
  const sharedSteps = stepsIn(steps.filter(isShared), 0);
  const estimates = (at: number, slots?: number[]): Estimates => {
    const smooth = estimatesOf(names, values[at], leeway.parts[at], noise, bounds, slots);
    const ownSteps = slots
      ? {}
      : stepsIn(
          steps.filter((step) => !isShared(step)),
          at,
          at + 1,
        );
    return { ...smooth, intervals: { ...smooth.intervals, ...sharedSteps, ...ownSteps } };
  };
  const moved = optimum.origins.map((origin) => (optimum.origin === 'moved' ? origin : 0));
  const origins = Object.fromEntries(
    variables.inputs.flatMap(({ identifier }, index) => (moved[index] ? [[identifier, moved[index]]] : [])),
  );
  const members = groups.map((rows, at) => {
    const errors = errorsOf(predictions[at], rows.target);
    const filled = countedFrom(moved, simplify(mapConstants(given.expression, (_, slot) => literal(values[at][slot]))));
    const fit = {
      rows: rows.count,
      ...estimates(at),
      ...(data.units && unitsOfConstants(trees[at], names, data.units)),
      rss: errors.mse * rows.count,
      ...errors,
      chiSquare: rows.variance ? parts[at].errorAt(values[at]) / rows.variance : null,
      degreesOfFreedom: freedom,
      origins,
      ...writeOut(filled, variables, rows),
    };
    const isVague = values[at].some(
      (value, slot) =>
        (fit.standardErrors[names[slot]] ?? 0) > Math.abs(value) && value !== optimum.handy.values[at][slot],
    );
    const doubts = [
      ...adviceOn(optimum, variables, isVague),
      ...doubtsOn(
        names,
        values[at],
        leeway.parts[at],
        noise,
        bounds,
        steps.map(({ slot }) => slot),
      ),
    ];
    return {
      fit,
      curve: curveOf(trees[at], rows, leeway.parts[at], noise),
      filled,
      doubts,
      rows,
      predicted: predictions[at],
    };
  });
  return {
    shared: estimates(0, shared),
    freedom,
    doubts: variance
      ? doubtOnChiSquare(error / variance, freedom)
      : freedom > 0
        ? []
        : ['There are as many constants as rows, so nothing measures the noise or tests the equation.'],
    members,
  };
}
