import { Random } from '../../random.js';
import type { Rows } from '../numerics/rows.js';
import { constantsOf, withValues, type Expression } from '../syntax/expression.js';
import { finish, fitFromStart } from './fit.js';
import { descendJointly, partOf, type JointPoint } from './joint.js';
import { EXACT_ERROR } from './least-squares.js';
import type { Model } from './model.js';
import { searchStarts } from './starts.js';

/** The budget for trying starts: about two seconds, in the units of `meter`. */
const SEARCH_WORK = 2e9;
/** The optimum nearest to the user's start is kept while its error is within this factor of the best one found. */
const START_PREFERENCE = 1.05;

export interface Optimum extends JointPoint {
  expression: Expression;
}

export function findOptimum(model: Model, groups: Rows[]): Optimum {
  const { expression, start } = model;
  const begun = withValues(
    expression,
    start.map((value) => value ?? 1),
  );
  const starts = groups.map((rows) => {
    let best = finish(searchStarts(begun, rows, new Random('fit'), SEARCH_WORK), rows);
    if (start.some((value) => value !== undefined) || best.error === Infinity) {
      const local = fitFromStart(begun, rows);
      if (local.error <= START_PREFERENCE * best.error + EXACT_ERROR) best = local;
    }
    return constantsOf(best.expression).map(({ value }) => value);
  });
  return {
    expression,
    ...descendJointly(
      groups.map((rows) => partOf(expression, rows)),
      starts,
      model,
    ),
  };
}
