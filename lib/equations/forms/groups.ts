// The front and the pick of a search over groups. Each entry is fitted to every group, at a cost that grows with the rows.
import { Random } from '../../random.js';
import { minBy } from '../../statistics.js';
import { rowsByGroup, writeGroups } from '../fitting/groups.js';
import { estimatesOf, noiseOf } from '../fitting/inference.js';
import { leewayOf, partOf } from '../fitting/joint.js';
import { LeastSquares } from '../fitting/least-squares.js';
import { errorsOf, rangeOf, selectRows, type Column, type Errors } from '../numerics/rows.js';
import { paretoFront } from '../pick/pick.js';
import { namesFor } from '../pick/naming.js';
import type { Discovery, Equation, TestTable } from '../pick/result.js';
import { curveOf, predictGroups } from '../prediction.js';
import { complexityOf, constant, mapConstants, usesInput, withValues } from '../syntax/expression.js';
import { unitsOfConstants } from '../units/constants.js';
import { Fitter, type Filled } from './fitter.js';
import type { FormProblem } from './problem.js';

/** A group that the search did not see starts from the one that suits it best of those that it did. */
function extended({ fitter, sampled }: FormProblem, whole: Fitter, filled: Filled): Filled {
  const members = fitter.membersOf(filled);
  const starts = whole.groups.map((rows, group) => {
    if (sampled.includes(group)) return members[sampled.indexOf(group)];
    const problem = new LeastSquares(filled, rows);
    return members[minBy([...members.keys()], (at) => problem.project(filled.values[at]).error)];
  });
  return whole.fit(starts, new Random('groups'));
}

function report({ dataset }: FormProblem, whole: Fitter, filled: Filled, tests: TestTable[]): Equation {
  const { variables, units, seen, heldOut } = dataset;
  const groups = dataset.groups!;
  const { name: column, labels = [] } = groups.seen;
  const names = namesFor(filled, dataset);
  const form = mapConstants(filled, ({ value }, slot) => ({ op: 'constant', value, name: names[slot] }));
  const shared = whole.sharedIn(filled);
  // Groups that share a constant have one residual variance. Otherwise each has its own.
  const all = [...whole.groups.keys()];
  const members = (shared.length > 0 ? [all] : all.map((group) => [group])).flatMap((together) => {
    const parts = together.map((group) => partOf(form, whole.groups[group]));
    const values = together.map((group) => filled.values[group]);
    const leeway = leewayOf(parts, values, shared);
    const error = parts.reduce((total, part, at) => total + part.errorAt(values[at]), 0);
    const noise = noiseOf(
      error,
      parts.reduce((total, { count }) => total + count, -leeway.rank),
      seen.variance,
    );
    return together.map((group, at) => {
      const tree = withValues(form, values[at]);
      const { constants, standardErrors } = estimatesOf(names, values[at], leeway.parts[at], noise);
      const own = { constants, standardErrors, ...(units && unitsOfConstants(tree, names, units)) };
      return { own, curve: curveOf(tree, whole.groups[group], leeway.parts[at], noise) };
    });
  });
  const curves = members.map(({ curve }) => curve);
  const bare = curves.map((curve) => ({ ...curve, spread: null }));
  const errorsOn = (inputs: Float64Array[], target: Float64Array, group?: Column): Errors =>
    errorsOf(predictGroups(bare, inputs, target.length, group).values, target);
  const inCommon = <T>(values: Record<string, T>): Record<string, T> =>
    Object.fromEntries(shared.map((slot) => [names[slot], values[names[slot]]]));
  const written = writeGroups(
    form,
    variables,
    column,
    labels.map((label, at) => [label, mapConstants(curves[at].tree, ({ value }) => constant(value))]),
  );
  const [{ own: first }] = members;
  return {
    ...written,
    ...first,
    form: written.expression,
    complexity: complexityOf(form),
    constants: inCommon(first.constants),
    standardErrors: inCommon(first.standardErrors),
    groups: Object.fromEntries(labels.map((label, at) => [label, members[at].own])),
    train: errorsOn(seen.inputs, seen.target, groups.seen),
    heldOut: heldOut && errorsOn(heldOut.inputs, heldOut.target, groups.heldOut),
    tests: tests.map(({ file, inputs, target, group }) => ({
      file,
      ...errorsOn(
        inputs.map(({ values }) => values),
        target.values,
        group,
      ),
    })),
    tree: form,
    curves,
  };
}

export function summarizeGroups(problem: FormProblem, solutions: Filled[], tests: TestTable[] = []): Discovery {
  const { dataset, fitter } = problem;
  const { seen, heldOut, variables, groups } = dataset;
  const whole = new Fitter(
    fitter.form,
    rowsByGroup(groups!.seen).map((rows) => selectRows(seen, rows)),
    fitter.shared,
  );
  const empty = fitter.fit(
    [{ fills: fitter.form.holes.map(() => constant(1)), given: new Map() }],
    new Random('empty'),
    true,
  );
  const candidates = [empty, ...solutions];
  const frontOf = (all: Filled[], floor: number): Filled[] =>
    paretoFront(
      all.map((filled) => ({ expression: filled, error: filled.error })),
      floor,
    ).map(({ expression }) => expression);
  const leader = minBy(candidates, (filled) => fitter.costOf(filled));
  const finalists = [...new Set([leader, ...frontOf(candidates, fitter.cost.floor)])];
  const fits = finalists.map((filled) => extended(problem, whole, filled));
  const best = minBy(fits, (filled) => whole.costOf(filled));
  const entries = [...new Set([best, ...frontOf(fits, whole.cost.floor)])].sort(
    (a, b) => complexityOf(a) - complexityOf(b),
  );
  const front = entries.map((filled) => report(problem, whole, filled, tests));
  const pick = entries.indexOf(best);
  const source = solutions.indexOf(finalists[fits.indexOf(best)]);
  return {
    front,
    best: front[pick],
    pick,
    source: source < 0 ? undefined : source,
    relationFound: usesInput(best),
    exact: whole.isExact(best, best.error),
    interpolates: whole.interpolates(best),
    inputs: variables.inputs.map((variable, i) => ({ ...variable, range: rangeOf(seen.inputs[i]) })),
    target: variables.target,
    error: dataset.error,
    pickedBy: 'error and size',
    rows: { train: seen.count, validation: 0, heldOut: heldOut?.count ?? 0, strays: 0 },
  };
}
