// Applies an equation of a run to the rows of another table.
import { inputsOf } from '../../equations/syntax/expression.js';
import { predict } from '../../equations/prediction.js';
import { errorsOf, type Errors } from '../../equations/numerics/rows.js';
import type { Store } from '../../store/store.js';
import { readRows } from '../../tables/table.js';
import { entryOf } from './entry.js';
import type { DiscoverRun } from './records.js';
import type { PredictSettings } from './settings.js';
import { InputError } from '../../errors.js';

export interface Predictions {
  run: string;
  entry: number;
  expression: string;
  target: string;
  /** One for each row, in order. Null where the row has a gap, or the equation is undefined. */
  predictions: (number | null)[];
  /** For each row, the inputs that lie outside the range that the equation was fitted on. */
  outside: string[][];
  /** The line of the file that each row starts on. */
  lines: number[];
  /** The columns that the equation uses, and the target if the table has it. */
  columns: { name: string; values: (number | null)[] }[];
  /** Over the rows that have both a prediction and a target. */
  errors: (Errors & { rows: number }) | null;
  notes: string[];
}

const listOf = (values: Float64Array): (number | null)[] =>
  Array.from(values, (value) => (Number.isFinite(value) ? value : null));

export async function predictTable(
  store: Store,
  run: DiscoverRun,
  file: string,
  { entry: wanted, ...options }: PredictSettings,
): Promise<Predictions> {
  if (run.header.kind !== 'discover') {
    throw new InputError(`${run.name} is a run of ${run.header.kind}, and has no equation. Name a run of discover.`);
  }
  const { discovery, equation, entry } = await entryOf(store, run, wanted);
  const { inputs, target } = run.plan.table;
  const used = inputsOf(equation.tree);
  const shape = {
    inputs: inputs.filter((_, index) => used.includes(index)),
    unused: inputs.filter((_, index) => !used.includes(index)).map(({ name }) => name),
    target,
  };
  const rows = await readRows(file, shape, options);
  // The lines give the count of rows to an equation that uses no column.
  const prediction = predict(equation, discovery.inputs, [
    ...rows.inputs,
    { name: '', values: Float64Array.from(rows.lines) },
  ]);
  const hasGap = (row: number): boolean => rows.inputs.some(({ values }) => Number.isNaN(values[row]));
  // A condition would hide a gap, by taking one of its branches.
  const values = prediction.values.map((value, row) => (hasGap(row) ? NaN : value));
  const errors = rows.target ? errorsWhereKnown(values, rows.target.values) : null;

  const count = (test: (row: number) => boolean, what: string): string[] => {
    const lines = rows.lines.filter((_, row) => test(row));
    return lines.length > 0
      ? [`${what}: ${lines.length} of ${rows.lines.length} rows, first in line ${lines[0]}.`]
      : [];
  };
  return {
    run: run.name,
    entry,
    expression: equation.expression,
    target: target.name,
    predictions: listOf(values),
    outside: prediction.outside,
    lines: rows.lines,
    columns: [...rows.inputs, ...(rows.target ? [rows.target] : [])].map(({ name, values }) => ({
      name,
      values: listOf(values),
    })),
    errors,
    notes: [
      ...rows.notes,
      `Entry ${entry} of ${run.name}: ${discovery.target.identifier} = ${equation.expression}`,
      ...(used.length === 0 && !discovery.relationFound ? ['The run found no relation, so this is a constant.'] : []),
      ...count((row) => prediction.outside[row].length > 0, 'Outside the fitted range'),
      ...count(hasGap, 'No prediction, for a gap'),
      ...count((row) => !hasGap(row) && !Number.isFinite(values[row]), 'No prediction, as the equation is undefined'),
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
