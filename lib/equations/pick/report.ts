// One equation of the front as it is reported: in each notation, with its constants, their errors, and its scores.
import type { Dataset } from '../dataset.js';
import { writeOut, type Written } from '../fitting/fit.js';
import { groupsOf, memberOf, predictionsOf, type Grouped } from '../fitting/grouped.js';
import { writeGroups } from '../fitting/groups.js';
import { estimatesOf, type Estimates } from '../fitting/inference.js';
import { errorsOf, weighRows, type Errors, type Measurements, type Rows } from '../numerics/rows.js';
import { curveOf, leewayIn, type Curve } from '../prediction.js';
import { complexityOf, constant, constantsOf, mapConstants, type Expression } from '../syntax/expression.js';
import { toText } from '../syntax/notation.js';
import { anonymize } from '../syntax/simplification.js';
import { unitsOfConstants, type ConstantUnits } from '../units/constants.js';
import { namesFor } from './naming.js';

/** A table that is only reported on, with the same inputs in the same order. */
export interface TestTable extends Measurements {
  file: string;
}

/** A result that was stored before 0.5.0 has no intervals and no covariance. */
export type Constants = Pick<Estimates, 'constants' | 'standardErrors'> & Partial<Estimates & ConstantUnits>;

export interface Equation extends Written, Constants {
  /** With its fitted constants named, as in `constants`. */
  form: string;
  complexity: number;
  /** On every row that is neither held out nor set aside. */
  train: Errors;
  heldOut: Errors | null;
  /** An error is not finite, and so null in JSON, where the equation is undefined in a row of the file. */
  tests: (Errors & { file: string })[];
  /** What `predict` evaluates. */
  tree: Expression;
  /** With groups, `expression` is the form, and `constants` holds the shared ones. Each group has all of its own. */
  groups?: Record<string, Constants>;
  /** By group, for `predict`. */
  curves?: Curve[];
}

const inNumbers = (expression: Expression): Expression => mapConstants(expression, ({ value }) => constant(value));

/** `equation` is at its optimum for the rows seen. `widening` multiplies its constants' errors. */
export function report(equation: Grouped, dataset: Dataset, tests: TestTable[], widening: number): Equation {
  const { variables, seen, heldOut, units, groups } = dataset;
  const names = namesFor(equation, dataset);
  const named = (expression: Expression): Expression =>
    mapConstants(expression, ({ value }, slot) => ({ op: 'constant', value, name: names[slot] }));
  const shared = equation.groups?.shared ?? [];
  const all = groupsOf(seen).map(({ id, rows }) => ({ tree: named(memberOf(equation, id)), rows }));
  // Groups that share a constant have one residual variance. Otherwise each has its own.
  const members = (shared.length > 0 ? [all] : all.map((one) => [one])).flatMap((together) => {
    const { leeways, noise } = leewayIn(together, shared, widening);
    return together.map((member, at) => ({ ...member, leeway: leeways[at], noise }));
  });
  const constantsIn = ({ tree, leeway, noise }: (typeof members)[number], slots?: number[]): Constants => {
    const values = constantsOf(tree).map(({ value }) => value);
    return {
      ...estimatesOf(names, values, leeway, noise, undefined, slots),
      ...(units && unitsOfConstants(tree, names, units)),
    };
  };
  const errorsOn = (rows: Rows): Errors => errorsOf(predictionsOf(equation, rows), rows.target);
  const scores = {
    complexity: complexityOf(equation),
    train: errorsOn(seen),
    heldOut: heldOut && errorsOn(heldOut),
    tests: tests.map((test) => ({
      file: test.file,
      ...errorsOn({ ...weighRows(test, false), group: test.group?.values }),
    })),
  };
  const [first] = members;
  if (!groups) {
    return {
      ...writeOut(inNumbers(equation), variables, seen),
      form: toText(first.tree, variables),
      ...constantsIn(first),
      ...scores,
      tree: anonymize(equation),
    };
  }
  const { name, labels } = groups;
  const written = writeGroups(
    first.tree,
    variables,
    name,
    labels.map((label, at) => [label, inNumbers(members[at].tree)]),
  );
  return {
    ...written,
    form: written.expression,
    ...constantsIn(first, shared),
    groups: Object.fromEntries(labels.map((label, at) => [label, constantsIn(members[at])])),
    ...scores,
    tree: first.tree,
    curves: members.map(({ tree, rows, leeway, noise }) => curveOf(tree, rows, leeway, noise)),
  };
}
