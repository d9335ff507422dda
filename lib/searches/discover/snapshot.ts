// A run's own copy of its tables. Each column is raw float64, named by its content, so runs on the same data share it.
import type { Column, Measurements } from '../../equations/numerics/rows.js';
import type { TableUnits } from '../../equations/units/unit.js';
import { readContent, storeContent } from '../../store/content.js';
import type { Store } from '../../store/store.js';
import type { Column as TableColumn } from '../../tables/column.js';
import type { Table } from '../../tables/table.js';

export interface StoredColumn extends Omit<TableColumn, 'values'> {
  hash: string;
}

export interface StoredTable {
  /** As the user named it. */
  file: string;
  inputs: StoredColumn[];
  target: StoredColumn;
  uncertainty?: StoredColumn;
  group?: StoredColumn;
  units?: TableUnits;
}

export function measurementsOf({
  inputs,
  target,
  uncertainty,
  group,
  lines,
  units,
}: Columns<Column> & Pick<Measurements, 'lines' | 'units'>): Measurements {
  return { inputs, target, uncertainties: uncertainty?.values, group, lines, units };
}

export async function storeTable(store: Store, table: Table): Promise<StoredTable> {
  return {
    file: table.file,
    units: table.units,
    ...(await mapColumns(table, async ({ values, ...column }) => {
      const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
      return { ...column, hash: await storeContent(store, bytes, 'float64') };
    })),
  };
}

export async function loadTable(store: Store, table: StoredTable): Promise<Measurements> {
  return measurementsOf({
    units: table.units,
    ...(await mapColumns(table, async ({ name, countedIn, labels, hash }): Promise<Column> => {
      const bytes = await readContent(store, hash, 'float64');
      // Copied, since a Buffer need not start at a multiple of eight bytes.
      return { name, countedIn, labels, values: new Float64Array(new Uint8Array(bytes).buffer) };
    })),
  });
}

interface Columns<T> {
  inputs: T[];
  target: T;
  uncertainty?: T;
  group?: T;
}

async function mapColumns<From, To>(table: Columns<From>, change: (column: From) => Promise<To>): Promise<Columns<To>> {
  const inputs: To[] = [];
  for (const column of table.inputs) inputs.push(await change(column));
  return {
    inputs,
    target: await change(table.target),
    uncertainty: table.uncertainty && (await change(table.uncertainty)),
    group: table.group && (await change(table.group)),
  };
}
