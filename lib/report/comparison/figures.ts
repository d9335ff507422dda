// The figures that a comparison sets side by side. Two share a row only if their data has the same content.
import { sha256 } from '../../hash.js';
import { mean, median } from '../../statistics.js';
import { groupBy } from '../parts/lists.js';

/** One run's result on one set of data. */
export interface Figure {
  /** Stands for the content of the data, and never for its name. */
  row: string;
  /** What the user calls the data. */
  label: string;
  run: string;
  /** Infinite where an equation is undefined, or a program failed. */
  value: number;
  /** Whether selection saw the data. */
  isTraining: boolean;
  /** The result on each item, in an order that all figures of the row share. */
  items?: ArrayLike<number>;
  /** Equal for items that are not independent, such as repeats of a prompt. */
  groups?: string[];
  /** The standard error of a value that varies from one measurement to the next. */
  noise?: number;
}

export interface Column {
  name: string;
  detail?: string;
  /** Stands beside the runs, as a base model does, and cannot win. */
  isReference?: boolean;
  /** By row, with one figure for each run. */
  figures: Map<string, Figure[]>;
}

/** How figures of one kind are read. */
export interface Measure {
  title: string;
  isLowerBetter: boolean;
  /** For errors that span decades, a median of runs says more than a mean. */
  isError?: boolean;
  /** Whether the mean of several rows says anything. */
  hasMean?: boolean;
  format(value: number): string;
  /** Whether the lead of one figure over another of its row is more than chance would give. */
  isClear(ahead: Figure, behind: Figure): boolean;
}

/** A column's figures in one row of the table, and the one value that stands for them. */
export interface Cell {
  value: number;
  isTraining: boolean;
  runs: Figure[];
}

/** Equal for equal data, whatever the order of an object's fields. */
export function contentKey(data: unknown): string {
  const sorted = (_: string, value: unknown): unknown =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  return sha256(JSON.stringify(data, sorted));
}

export function byRow(figures: Figure[]): Column['figures'] {
  return groupBy(figures, ({ row }) => row);
}

export function rowsOf(columns: Column[]): string[] {
  return [...new Set(columns.flatMap(({ figures }) => [...figures.keys()]))];
}

/** Taken from the runs' held-out figures, or from their training figures if there are none. The two are never mixed. */
export function cellOf({ figures }: Column, row: string, { isError }: Pick<Measure, 'isError'> = {}): Cell | undefined {
  const all = figures.get(row);
  if (!all) return undefined;
  const isTraining = all.every((figure) => figure.isTraining);
  const runs = all.filter((figure) => figure.isTraining === isTraining);
  return { value: (isError ? median : mean)(runs.map(({ value }) => value)), isTraining, runs };
}

/** A column's total over these rows, if it has them all. The total pools their items, each averaged over the runs. */
export function meanOf(column: Column, rows: string[]): Cell | undefined {
  const cells = rows.flatMap((row) => cellOf(column, row) ?? []);
  if (cells.length < rows.length || cells.length === 0) return undefined;
  const value = mean(cells.map((cell) => cell.value));
  const isTraining = cells.some((cell) => cell.isTraining);
  const items = cells.flatMap(({ runs }) =>
    Array.from(runs[0].items ?? [], (_, index) => mean(runs.map((run) => run.items![index]))),
  );
  const groups = cells.flatMap(({ runs }) => runs[0].groups ?? []);
  return { value, isTraining, runs: [{ ...cells[0].runs[0], value, isTraining, items, groups }] };
}
