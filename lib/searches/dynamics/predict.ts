// Integrates a run's system over the times of another table, from the first row of each trajectory.
import { curveFor, forecast } from '../../equations/dynamics/paths.js';
import { seriesOf } from '../../equations/dynamics/series.js';
import { joined } from '../../equations/dynamics/system.js';
import { inputsOf } from '../../equations/syntax/expression.js';
import { InputError } from '../../errors.js';
import type { Run } from '../../store/run.js';
import type { Store } from '../../store/store.js';
import { readRows } from '../../tables/table.js';
import { predictedOf, rowCounter, shownColumns, type Predictions } from '../predict.js';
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
  const curves = lists.map(([first]) => curveFor(system.curves, group?.values[first] ?? 0));
  const starts = data.spans.map(([from], index) =>
    data.columns.slice(0, states).map((values) => (curves[index] ? values[from] : NaN)),
  );
  // The states' later rows play no part, and may be empty.
  const blank = {
    ...data,
    columns: data.columns.map((values, index) => (index < states ? values.map(() => 0) : values)),
  };
  const scales = system.ranges.slice(0, states).map(([low, high]) => Math.max(Math.abs(low), Math.abs(high)) || 1);
  const order = lists.flat();
  const placed = (values: Float64Array): Float64Array => {
    const inOrder = values.slice();
    order.forEach((row, at) => (inOrder[row] = values[at]));
    return inOrder;
  };
  const forecasts = forecast(
    curves.map((curve) => curve ?? system.curves[0]),
    { ...seriesOf(blank), scales },
    starts,
  ).map(({ values, curveMargins, rowMargins }) => ({
    values: placed(values),
    curveMargins: placed(curveMargins),
    rowMargins: placed(rowMargins),
  }));

  const used = inputsOf(joined(system.rates));
  const watched = [...inputs, target].flatMap(({ name, values }, index) =>
    system.ranges[index] && (index < states || used.includes(index))
      ? { name, values: forecasts[index]?.values ?? values, range: system.ranges[index] }
      : [],
  );
  const outside = everyRow.map((row) =>
    watched.filter(({ values, range: [low, high] }) => values[row] < low || values[row] > high).map(({ name }) => name),
  );
  const isNewGroup = (row: number): boolean => !curveFor(system.curves, group?.values[row] ?? 0);
  const count = rowCounter(lines);
  return {
    run: run.name,
    entry,
    expression: system.expression,
    target: inputs[0].name,
    ...predictedOf(forecasts[0]),
    states: forecasts.map((one, state) => ({ name: inputs[state].name, ...predictedOf(one) })),
    outside,
    lines,
    columns: shownColumns([group, target, ...inputs]),
    errors: null,
    notes: [
      ...notes,
      `Entry ${entry} of ${run.name}, from the first row of each trajectory, which is taken as exact: ${system.expression.replaceAll('\n', '; ')}`,
      ...count((row) => outside[row].length > 0, 'Outside the fitted range'),
      ...count(isNewGroup, 'No prediction, for a group that was not fitted'),
      ...count(
        (row) => !isNewGroup(row) && Number.isNaN(forecasts[0].values[row]),
        'No prediction, as the system blows up, is undefined or is too stiff',
      ),
    ],
  };
}
