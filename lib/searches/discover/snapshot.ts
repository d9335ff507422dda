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
  stateUncertainties?: StoredColumn[];
  group?: StoredColumn;
  units?: TableUnits;
  /** The hash of the line that each row starts on. Runs from before 0.4.0 have none. */
  lines?: string;
}

export function measurementsOf({
  inputs,
  target,
  uncertainty,
  stateUncertainties,
  group,
  lines,
  units,
}: Columns<Column> & Pick<Measurements, 'lines' | 'units'>): Measurements {
  return { inputs, target, uncertainties: uncertainty?.values, stateUncertainties, group, lines, units };
}

export async function storeTable(store: Store, table: Table): Promise<StoredTable> {
  return {
    file: table.file,
    units: table.units,
    ...(await mapColumns(table, async ({ values, ...column }) => ({
      ...column,
      hash: await storeNumbers(store, values),
    }))),
    lines: await storeNumbers(store, Float64Array.from(table.lines)),
  };
}

export async function loadTable(store: Store, table: StoredTable): Promise<Measurements> {
  return measurementsOf({
    units: table.units,
    ...(await mapColumns(table, async ({ name, countedIn, labels, hash }): Promise<Column> => {
      return { name, countedIn, labels, values: await readNumbers(store, hash) };
    })),
    lines: table.lines === undefined ? undefined : Array.from(await readNumbers(store, table.lines)),
  });
}

function storeNumbers(store: Store, { buffer, byteOffset, byteLength }: Float64Array): Promise<string> {
  return storeContent(store, new Uint8Array(buffer, byteOffset, byteLength), 'float64');
}

async function readNumbers(store: Store, hash: string): Promise<Float64Array> {
  // Copied, since a Buffer need not start at a multiple of eight bytes.
  return new Float64Array(new Uint8Array(await readContent(store, hash, 'float64')).buffer);
}

interface Columns<T> {
  inputs: T[];
  target: T;
  uncertainty?: T;
  stateUncertainties?: T[];
  group?: T;
}

async function mapColumns<From, To>(table: Columns<From>, change: (column: From) => Promise<To>): Promise<Columns<To>> {
  const each = async (columns: From[]): Promise<To[]> => {
    const changed: To[] = [];
    for (const column of columns) changed.push(await change(column));
    return changed;
  };
  return {
    inputs: await each(table.inputs),
    stateUncertainties: table.stateUncertainties && (await each(table.stateUncertainties)),
    target: await change(table.target),
    uncertainty: table.uncertainty && (await change(table.uncertainty)),
    group: table.group && (await change(table.group)),
  };
}
