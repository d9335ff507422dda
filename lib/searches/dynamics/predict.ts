// Integrates a run's system over the times of another table, from the first row of each trajectory.
import { integrate } from '../../equations/dynamics/integration.js';
import { seriesOf } from '../../equations/dynamics/series.js';
import { InputError } from '../../errors.js';
import type { Run } from '../../store/run.js';
import type { Store } from '../../store/store.js';
import { toCsv } from '../../tables/csv.js';
import { readRows } from '../../tables/table.js';
import { listOf, rowCounter, shownColumns, type Predictions } from '../predict.js';
import type { PredictSettings } from '../discover/settings.js';
import { systemOf, type SystemRun } from './status.js';
import { checkTimes, rowsOf, trajectoriesOf } from './table.js';

export const isSystemRun = (run: Run): run is SystemRun => ['dynamics', 'dynamics-fit'].includes(run.header.kind);

export async function predictTrajectories(
  store: Store,
  run: SystemRun,
  file: string,
  { entry: wanted, sheet, decimal, dates }: PredictSettings,
): Promise<Predictions> {
  const { system, entry } = await systemOf(store, run, wanted);
  const { table, states } = run.plan;
  const { inputs, target, group, lines, notes } = await readRows(file, table, { sheet, decimal, dates });
  if (!target) throw new InputError(`${file} has no column of times named "${table.target.name}". Add one.`);
  const everyRow = [...lines.keys()];
  const checkFilled = (columns: { name: string; values: Float64Array }[], rows: number[], need: string): void => {
    for (const { name, values } of columns) {
      const gap = rows.find((row) => Number.isNaN(values[row]));
      if (gap !== undefined) throw new InputError(`${file}, line ${lines[gap]}: "${name}" is empty. ${need}`);
    }
  };
  checkFilled([target, ...inputs.slice(states), ...(group ? [group] : [])], everyRow, 'Give it in every row.');
  const lists = rowsOf({ target, group });
  checkFilled(
    inputs.slice(0, states),
    lists.map(([first]) => first),
    "Give every state in a trajectory's first row, which is its start.",
  );
  checkTimes({ file, target, group, lines }, 1);

  const data = trajectoriesOf({ inputs, target, group }, states);
  const starts = data.spans.map(([from]) => data.columns.slice(0, states).map((values) => values[from]));
  // The states' later rows play no part, and may be empty.
  const blank = {
    ...data,
    columns: data.columns.map((values, index) => (index < states ? values.map(() => 0) : values)),
  };
  const scales = system.ranges.map(([low, high]) => Math.max(Math.abs(low), Math.abs(high)) || 1);
  const order = lists.flat();
  const paths = integrate(system.rates, { ...seriesOf(blank), scales }, starts).map((path) => {
    const placed = path.slice();
    order.forEach((row, at) => (placed[row] = path[at]));
    return placed;
  });

  const names = inputs.slice(0, states).map(({ name }) => name);
  const outside = everyRow.map((row) =>
    names.filter((_, i) => paths[i][row] < system.ranges[i][0] || paths[i][row] > system.ranges[i][1]),
  );
  const count = rowCounter(lines);
  return {
    run: run.name,
    entry,
    expression: system.expression,
    target: names[0],
    predictions: listOf(paths[0]),
    states: names.map((name, state) => ({ name, predictions: listOf(paths[state]) })),
    intervals: lines.map(() => null),
    curveIntervals: lines.map(() => null),
    outside,
    lines,
    columns: shownColumns([group, target, ...inputs]),
    errors: null,
    notes: [
      ...notes,
      `Entry ${entry} of ${run.name}, from the first row of each trajectory: ${system.expression.replaceAll('\n', '; ')}`,
      ...count((row) => outside[row].length > 0, 'Outside the fitted range'),
      ...count(
        (row) => Number.isNaN(paths[0][row]),
        'No prediction, as the system blows up, is undefined or is too stiff',
      ),
    ],
  };
}

export function describeTrajectories({ lines, columns, states = [], outside }: Predictions): string {
  const header = [
    'line',
    ...columns.map(({ name }) => name),
    ...states.map(({ name }) => `predicted ${name}`),
    'outside fitted range',
  ];
  const rows = lines.map((line, row) => [
    line,
    ...columns.map(({ values }) => values[row]),
    ...states.map(({ predictions }) => predictions[row]),
    outside[row].join(' | '),
  ]);
  return toCsv([header, ...rows]).trimEnd();
}
