// Applies an equation of a run to the rows of another table.
import type { Interval } from '../equations/fitting/inference.js';
import { errorsOf, type Column, type Errors } from '../equations/numerics/rows.js';
import { predictGroups, type Prediction } from '../equations/prediction.js';
import { inputsOf } from '../equations/syntax/expression.js';
import { InputError } from '../errors.js';
import type { Run } from '../store/run.js';
import type { Store } from '../store/store.js';
import { readRows } from '../tables/table.js';
import type { PredictSettings } from './discover/settings.js';
import { kindOf } from './registry.js';

export interface Predicted {
  /** One for each row, in order. Null where the row has a gap, or the equation is undefined. */
  predictions: (number | null)[];
  /** For each row, where a new measurement falls in 95% of cases, if the equation's form is right. */
  intervals: (Interval | null)[];
  /** The narrower 95% interval for the equation's own value. */
  curveIntervals: (Interval | null)[];
}

export interface Predictions extends Predicted {
  run: string;
  entry: number;
  expression: string;
  target: string;
  /** For a system of differential equations, every state. The target is then the first. */
  states?: (Predicted & { name: string })[];
  /** For each row, the inputs that lie outside the range that the equation was fitted on. */
  outside: string[][];
  /** The line of the file that each row starts on. */
  lines: number[];
  /** The groups, the columns that the equation uses, and the target if the table has it. */
  columns: { name: string; values: (number | string | null)[] }[];
  /** Over the rows that have both a prediction and a target. */
  errors: (Errors & { rows: number }) | null;
  notes: string[];
}

const listOf = (values: Float64Array): (number | null)[] =>
  Array.from(values, (value) => (Number.isFinite(value) ? value : null));

export function predictedOf({ values, rowMargins, curveMargins }: Omit<Prediction, 'outside'>): Predicted {
  const intervalsOf = (margins: Float64Array): (Interval | null)[] =>
    Array.from(values, (value, row) =>
      Number.isFinite(value + margins[row]) ? [value - margins[row], value + margins[row]] : null,
    );
  return { predictions: listOf(values), intervals: intervalsOf(rowMargins), curveIntervals: intervalsOf(curveMargins) };
}

export const shownColumns = (columns: (Column | undefined)[]): Predictions['columns'] =>
  columns
    .flatMap((column) => column ?? [])
    .map(({ name, labels, values }) => ({
      name,
      values: labels ? Array.from(values, (index) => labels[index] ?? null) : listOf(values),
    }));

/** Gives a note on the rows that pass a test, if any do. */
export const rowCounter =
  (all: number[]) =>
  (test: (row: number) => boolean, what: string): string[] => {
    const lines = all.filter((_, row) => test(row));
    return lines.length > 0 ? [`${what}: ${lines.length} of ${all.length} rows, first in line ${lines[0]}.`] : [];
  };

export async function predictTable(
  store: Store,
  run: Run,
  file: string,
  { entry: wanted, ...options }: PredictSettings,
): Promise<Predictions> {
  const kind = kindOf(run);
  const isRunOf = `${run.name} is a run of ${run.header.kind}`;
  if (!kind.predictor) throw new InputError(`${isRunOf}, and has no equation. Name a run of discover or fit.`);
  if (wanted !== undefined && !kind.export?.settings?.shape.entry)
    throw new InputError(`${isRunOf}, which has no front, so --entry would have no effect. Leave it out.`);
  const { entry, expression, table, curves, notes } = await kind.predictor(store, run, wanted);
  const { inputs, target } = table;
  const used = [...new Set(curves.flatMap(({ tree }) => inputsOf(tree)))].sort((a, b) => a - b);
  const shape = {
    inputs: used.map((index) => inputs[index]),
    unused: inputs.filter((_, index) => !used.includes(index)).map(({ name }) => name),
    target,
    group: table.group,
  };
  const rows = await readRows(file, shape, options);
  const { group } = rows;
  const unread = new Float64Array(rows.lines.length);
  const columns = inputs.map((_, index) => rows.inputs[used.indexOf(index)]?.values ?? unread);
  const prediction = predictGroups(curves, columns, rows.lines.length, group);
  const hasGap = (row: number): boolean => [...rows.inputs, group].some((column) => Number.isNaN(column?.values[row]));
  const isNewGroup = (row: number): boolean => group !== undefined && group.values[row] >= curves.length;
  // A condition would hide a gap, by taking one of its branches.
  const values = prediction.values.map((value, row) => (hasGap(row) ? NaN : value));
  const errors = rows.target ? errorsWhereKnown(values, rows.target.values) : null;

  const count = rowCounter(rows.lines);
  return {
    run: run.name,
    entry,
    expression,
    target: target.name,
    ...predictedOf({ ...prediction, values }),
    outside: prediction.outside.map((indices) => indices.map((index) => inputs[index].name)),
    lines: rows.lines,
    columns: shownColumns([group, ...rows.inputs, rows.target]),
    errors,
    notes: [
      ...rows.notes,
      ...notes,
      ...count((row) => prediction.outside[row].length > 0, 'Outside the fitted range'),
      ...count(hasGap, 'No prediction, for a gap'),
      ...count(isNewGroup, 'No prediction, for a group that was not fitted'),
      ...count(
        (row) => !hasGap(row) && !isNewGroup(row) && !Number.isFinite(values[row]),
        'No prediction, as the equation is undefined',
      ),
      ...(errors
        ? [
            `Against "${target.name}" in ${errors.rows} rows: MSE ${errors.mse.toPrecision(3)}, NMSE ${errors.nmse.toPrecision(3)}.`,
          ]
        : []),
    ],
  };
}

function errorsWhereKnown(predicted: Float64Array, target: Float64Array): Predictions['errors'] {
  const isKnown = (_: number, row: number): boolean => Number.isFinite(predicted[row] - target[row]);
  const known = target.filter(isKnown);
  return known.length > 0 ? { rows: known.length, ...errorsOf(predicted.filter(isKnown), known) } : null;
}
