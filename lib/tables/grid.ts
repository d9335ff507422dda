// Rows of cells, before anything is known of what they hold.
import { InputError } from '../errors.js';

/** As many as a spreadsheet has. */
export const MAX_COLUMNS = 16_384;

/** Only a workbook has cells that are known to be numbers. */
export type Cell = string | number;

/** A cell with its line, for a message that points to it. */
export interface PlacedCell {
  cell: Cell;
  line: number;
}

export interface GridRow {
  cells: Cell[];
  /** Where the row starts, counted from 1. */
  line: number;
  /** Where it ends, if a quoted cell spans lines. */
  end?: number;
}

export interface Grid {
  /** How the cells were cut: by a separator, at spaces, or by a workbook. */
  kind: '\t' | ';' | '|' | ',' | 'aligned' | 'sheet';
  sheet?: string;
  /** The addresses of a sheet's cells that lie far to the side of the rest, and are in no row. */
  strays?: string[];
  /** The first rows that are not empty. */
  sample: GridRow[];
  /** Visits every row that is not empty, from a line on. */
  each(from: number, visit: (row: GridRow) => void): void;
}

export function isBlank(cell: Cell | undefined): boolean {
  return cell === undefined || (typeof cell === 'string' && cell.trim() === '');
}

/** The number of cells up to the last that holds something. */
export function widthOf(cells: Cell[]): number {
  return cells.findLastIndex((cell) => !isBlank(cell)) + 1;
}

export function tooManyCells(path: string, { cells, line }: GridRow, columns: number): InputError {
  return new InputError(
    `${path}, line ${line}, has ${widthOf(cells)} cells, but the table has ${columns} columns. ` +
      'Name every column, and put quotes around any value that holds the separator.',
  );
}

/** `place` starts a sentence. */
export function unsavedFormula(place: string): InputError {
  return new InputError(
    `${place} holds formulas with no saved values. Open the workbook in a spreadsheet program and save it again.`,
  );
}
