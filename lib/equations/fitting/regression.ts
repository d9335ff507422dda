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
import { rowsByGroup, writeGroups } from './groups.js';
import { doubtOnChiSquare, doubtsOn, estimatesOf, noiseOf, type Estimates } from './inference.js';
import { leewayOf, partOf } from './joint.js';
import { constantNames, modelOf, type ConstantOptions, type Model } from './model.js';
import { findOptimum } from './optimum.js';

export interface FitOptions extends ConstantOptions {
  /** Minimises the relative error. Uncertainties, if given, come first. */
  relative?: boolean;
}

export interface GroupFit extends Estimates, Errors, Written, Partial<ConstantUnits> {
  rows: number;
  /** The plain residual sum of squares, whatever the weights. */
  rss: number;
  /** Null without uncertainties. */
  chiSquare: number | null;
  /** Those behind the standard errors. Groups that share constants have those of all their rows. */
  degreesOfFreedom: number;
}

/** With groups, its constants are the shared ones, and its errors are over all rows. */
export interface FitResult extends GroupFit {
  groups: Record<string, GroupFit> | null;
  /** Reasons to doubt the fit, in sentences. */
  warnings: string[];
}

/** What groups that are fitted together have in common. */
interface Batch {
  shared: Estimates;
  freedom: number;
  doubts: string[];
  members: { fit: GroupFit; curve: Curve; doubts: string[]; rows: Rows; predicted: Float64Array }[];
}

const filledIn = (tree: Expression): Expression => simplify(mapConstants(tree, ({ value }) => literal(value)));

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
  const batches = (model.shared.length > 0 ? [groups] : groups.map((group) => [group])).map((together) =>
    fitTogether(model, rows, together, data, variables),
  );
  const members = batches.flatMap((batch) => batch.members);
  const curves = members.map(({ curve }) => curve);
  const doubts = batches.flatMap((batch) => batch.members.map((member) => [...member.doubts, ...batch.doubts]));
  if (!data.group) return { result: { ...members[0].fit, groups: null, warnings: doubts[0] }, curves };

  const { name, labels = [] } = data.group;
  const joined = (pick: (member: Batch['members'][number]) => Float64Array): Float64Array =>
    Float64Array.from(members.flatMap((member) => [...pick(member)]));
  const total = (pick: (fit: GroupFit) => number): number => sum(members.map(({ fit }) => pick(fit)));
  const result = {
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
      curves[0].tree,
      variables,
      name,
      labels.map((label, at) => [label, filledIn(curves[at].tree)]),
    ),
    groups: Object.fromEntries(labels.map((label, at) => [label, members[at].fit])),
    warnings: byGroups(doubts, labels),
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

/** Groups with one residual variance, given by their places in `all`. */
function fitTogether(model: Model, all: Rows, places: number[][], data: Measurements, variables: Variables): Batch {
  const pooled = normalized(selectRows(all, places.flat()));
  let next = 0;
  const groups = places.map((group) =>
    selectRows(
      pooled,
      group.map(() => next++),
    ),
  );
  const { expression, values, error } = findOptimum(model, groups);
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
  const freedom = pooled.count - leeway.rank;
  const noise = noiseOf(error, freedom, pooled.variance);
  const members = groups.map((rows, at) => {
    const errors = errorsOf(predictions[at], rows.target);
    const fit = {
      rows: rows.count,
      ...estimatesOf(names, values[at], leeway.parts[at], noise, bounds),
      ...(data.units && unitsOfConstants(trees[at], names, data.units)),
      rss: errors.mse * rows.count,
      ...errors,
      chiSquare: rows.variance ? parts[at].errorAt(values[at]) / rows.variance : null,
      degreesOfFreedom: freedom,
      ...writeOut(filledIn(trees[at]), variables, rows),
    };
    const doubts = doubtsOn(names, values[at], leeway.parts[at], noise, bounds);
    return { fit, curve: curveOf(trees[at], rows, leeway.parts[at], noise), doubts, rows, predicted: predictions[at] };
  });
  return {
    shared: estimatesOf(names, values[0], leeway.parts[0], noise, bounds, shared),
    freedom,
    doubts: pooled.variance
      ? doubtOnChiSquare(error / pooled.variance, freedom)
      : freedom > 0
        ? []
        : ['There are as many constants as rows, so nothing measures the noise or tests the equation.'],
    members,
  };
}

/** Each sentence once, with the groups that it holds for, unless it holds for all. */
function byGroups(sentences: string[][], labels: string[]): string[] {
  const holders = new Map<string, string[]>();
  sentences.forEach((own, at) => {
    const label = `"${brief(labels[at])}"`;
    for (const sentence of own) if (!holders.get(sentence)?.push(label)) holders.set(sentence, [label]);
  });
  return [...holders].map(([sentence, named]) =>
    named.length < labels.length ? `In ${listed(named, 5)}: ${sentence}` : sentence,
  );
}
