// A table as trajectories. Its target is the time, and its inputs are the states and then any columns that drive them.
import { indicesOf, selectTrajectories, type Course, type Trajectories } from '../../equations/dynamics/series.js';
import { rowsByGroup } from '../../equations/fitting/groups.js';
import type { Measurements } from '../../equations/numerics/rows.js';
import { variablesOf, type Variable } from '../../equations/syntax/names.js';
import { InputError } from '../../errors.js';
import type { StoredTable } from '../discover/snapshot.js';
import { listed } from '../../tables/names.js';
import type { Table } from '../../tables/table.js';

/** A start and a slope take two times, and a law needs more than those. */
const MIN_TIMES = 4;

export function columnsOf(table: Parameters<typeof variablesOf>[0]): Variable[] {
  const { inputs, target } = variablesOf(table);
  return [...inputs, target];
}

export const labelsOf = ({ group }: Pick<StoredTable, 'group'>): string[] => group?.labels ?? [];

/** The table's rows of each trajectory. */
export function rowsOf({ target, group }: Pick<Measurements, 'target' | 'group'>): number[][] {
  return group ? rowsByGroup(group).filter(({ length }) => length > 0) : [indicesOf([0, target.values.length])];
}

export function trajectoriesOf(table: Measurements, states: number): Trajectories {
  const columns = [...table.inputs, table.target].map(({ values }) => values);
  return selectTrajectories({ columns, states, spans: [] }, rowsOf(table));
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

/** Names the values that a fit sets aside. `rows` are the places in the trajectories of the series' rows. */
export function strayNotes(table: Table, { strays }: Course, rows: number[]): string[] {
  const order = rowsOf(table).flat();
  return strays.flatMap((own, state) => {
    const lines = [...own].map((row) => `line ${table.lines[order[rows[row]]]}`);
    return lines.length > 0
      ? [`Set aside as far from their neighbours in "${table.inputs[state].name}": ${listed(lines)}.`]
      : [];
  });
}
