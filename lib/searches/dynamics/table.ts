// A table as trajectories. Its target is the time, and its inputs are the states and then any columns that drive them.
import { indicesOf, selectTrajectories, type Course, type Trajectories } from '../../equations/dynamics/series.js';
import { rowsByGroup } from '../../equations/fitting/groups.js';
import type { Measurements } from '../../equations/numerics/rows.js';
import { variablesOf, type Variable } from '../../equations/syntax/names.js';
import { InputError } from '../../errors.js';
import { listed } from '../../tables/names.js';
import type { Table } from '../../tables/table.js';

/** A start and a slope take two times, and a law needs more than those. */
const MIN_TIMES = 4;

export function columnsOf(table: Parameters<typeof variablesOf>[0]): Variable[] {
  const { inputs, target } = variablesOf(table);
  return [...inputs, target];
}

export const labelsOf = ({ group }: { group?: { labels?: string[] } }): string[] => group?.labels ?? [];

/** The table's rows of each trajectory. */
export function rowsOf({ target, group }: Pick<Measurements, 'target' | 'group'>): number[][] {
  return group ? rowsByGroup(group).filter(({ length }) => length > 0) : [indicesOf([0, target.values.length])];
}

export function trajectoriesOf(table: Measurements, states: number): Trajectories {
  const columns = [...table.inputs, table.target].map(({ values }) => values);
  const uncertainties = table.stateUncertainties?.map(({ values }) => values);
  return selectTrajectories({ columns, states, spans: [], uncertainties }, rowsOf(table));
}

export function checkTimes(
  { file, target, group, lines }: Pick<Table, 'file' | 'target' | 'group' | 'lines'>,
  least = MIN_TIMES,
): void {
  for (const rows of rowsOf({ target, group })) {
    const back = rows.find((row, index) => target.values[row] < target.values[rows[index - 1]]);
    if (back !== undefined) {
      const wayOut = group
        ? ''
        : ', or, if another trajectory starts there, name the column that tells them apart with --by';
      throw new InputError(`${file}, line ${lines[back]}: "${target.name}" goes back. Sort the rows by it${wayOut}.`);
    }
    const times = new Set(rows.map((row) => target.values[row])).size;
    if (times >= least) continue;
    throw new InputError(
      `${file}: the trajectory that starts in line ${lines[rows[0]]} has ${times} of the ${least} different times that it needs. Add rows, or remove it.`,
    );
  }
}

/** For each state, the lines of the values that were set aside. `rows` are the places in the trajectories of the series' rows. */
export function strayLines(table: Table, { strays }: Course, rows: number[]): number[][] {
  const order = rowsOf(table).flat();
  return strays.map((own) => [...own].map((row) => table.lines[order[rows[row]]]).sort((a, b) => a - b));
}

export function strayNotes({ inputs }: Table, strays: number[][]): string[] {
  return strays.flatMap((lines, state) =>
    lines.length > 0
      ? `Set aside as stray in "${inputs[state].name}": ${listed(lines.map((line) => `line ${line}`))}.`
      : [],
  );
}
