// Which problem a run's settings and table pose.
import type { Problem, Scored } from '../../coevo/problem.js';
import { FormProblem } from '../../equations/forms/problem.js';
import type { Measurements } from '../../equations/numerics/rows.js';
import type { Searched } from '../../equations/pick/result.js';
import { EquationProblem } from '../../equations/problem.js';
import type { EquationSettings } from '../../equations/settings.js';
import type { Expression } from '../../equations/syntax/expression.js';

export interface TableProblem extends Problem<Expression>, Searched {
  isExact(scored: Pick<Scored<Expression>, 'solution' | 'metrics'>): boolean;
  leavesOnlyNoise?(scored: Pick<Scored<Expression>, 'solution' | 'metrics'>): boolean;
}

export function problemOf(data: Measurements, settings: EquationSettings, seed: number): TableProblem {
  return new (data.group || settings.form !== undefined ? FormProblem : EquationProblem)(data, settings, seed);
}
