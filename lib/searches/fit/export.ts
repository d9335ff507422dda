// Writes a saved fit in forms that need no Skerry.
import { resolve } from 'node:path';
import { predictGroups } from '../../equations/prediction.js';
import { timeLegend, variablesOf } from '../../equations/syntax/names.js';
import { writeFiles, type ExportedFile } from '../../folder.js';
import type { Run } from '../../store/run.js';
import type { Store } from '../../store/store.js';
import { toCsv } from '../../tables/csv.js';
import { inputsOf } from '../../equations/syntax/expression.js';
import { loadTable } from '../discover/snapshot.js';
import type { FitExport, FitPlan } from './saved-fit.js';
import { constantsIn, type Estimated } from './constants.js';

export function constantsFile(fit: Estimated): ExportedFile {
  const grouped = <T>(cell: T): T[] => (fit.groups ? [cell] : []);
  const constants = toCsv([
    [...grouped('group'), 'constant', 'value', 'standard_error', 'low_95', 'high_95'],
    ...constantsIn(fit).map(({ group, name, value, error, interval }) => [
      ...grouped(group),
      name,
      value,
      error,
      interval?.[0],
      interval?.[1],
    ]),
  ]);
  return ['constants.csv', 'each constant, with its standard error and interval', constants];
}

export async function exportFit(store: Store, { name, plan }: Run<FitPlan>, out: string): Promise<FitExport> {
  const { fit, table, curves } = plan;
  const variables = variablesOf(table);
  const legend = (marker: string): string =>
    timeLegend(variables)
      .map((line) => `${marker} ${line}\n`)
      .join('');
  const grouped = <T>(cell: T): T[] => (table.group ? [cell] : []);

  const { inputs, target, group } = await loadTable(store, table);
  const used = inputsOf(curves[0].tree).map((index) => inputs[index]);
  const { values } = predictGroups(
    curves,
    inputs.map((column) => column.values),
    target.values.length,
    group,
  );
  const strays = new Set(plan.strayRows);
  const residuals = toCsv([
    [...grouped(group?.name), ...used.map((column) => column.name), target.name, 'predicted', 'residual', 'set_aside'],
    ...Array.from(target.values, (measured, row) => [
      ...grouped(group?.labels?.[group.values[row]]),
      ...used.map((column) => column.values[row]),
      measured,
      values[row],
      measured - values[row],
      strays.has(row),
    ]),
  ]);
  const files = await writeFiles(out, [
    ['equation.txt', 'the equation as text', `${variables.target.identifier} = ${fit.expression}\n${legend('#')}`],
    ['equation.tex', 'as LaTeX', `${fit.latex}\n${legend('%')}`],
    ['equation.py', 'as a Python function, with its constants in full', fit.python],
    constantsFile(fit),
    ['residuals.csv', 'each row, with its prediction', residuals],
    ['fit.json', 'the whole result, with the covariance', `${JSON.stringify(fit, null, 2)}\n`],
  ]);
  return { run: name, out: resolve(out), expression: fit.expression, files };
}
