// Which problem a run's settings and table pose, and how its equations become a result.
import type { Problem, Scored } from '../../coevo/problem.js';
import type { Dataset } from '../../equations/dataset.js';
import type { Filled } from '../../equations/forms/fitter.js';
import { summarizeGroups } from '../../equations/forms/groups.js';
import { FormProblem } from '../../equations/forms/problem.js';
import type { Measurements } from '../../equations/numerics/rows.js';
import { summarize, type Discovery, type TestTable } from '../../equations/pick/result.js';
import { EquationProblem } from '../../equations/problem.js';
import type { EquationSettings } from '../../equations/settings.js';
import type { Expression } from '../../equations/syntax/expression.js';

export interface TableProblem extends Problem<Expression>, Pick<EquationProblem, 'levels' | 'poles'> {
  dataset: Dataset;
  settings: EquationSettings;
  isExact(scored: Pick<Scored<Expression>, 'solution' | 'metrics'>): boolean;
  leavesOnlyNoise?(scored: Pick<Scored<Expression>, 'solution' | 'metrics'>): boolean;
}

export function problemOf(data: Measurements, settings: EquationSettings, seed: number): TableProblem {
  return new (data.group || settings.form !== undefined ? FormProblem : EquationProblem)(data, settings, seed);
}

export function resultOf(problem: TableProblem, solutions: Expression[], tests: TestTable[]): Discovery {
  return problem instanceof FormProblem && problem.dataset.groups
    ? summarizeGroups(problem, solutions as Filled[], tests)
    : summarize(problem, solutions, tests);
}
