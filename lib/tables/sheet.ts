/** Every column of a table of numbers, before any is chosen. */
import { InputError } from '../errors.js';
import { type Convention, RawColumn } from './column.js';
import { type Cell, type GridRow, isBlank, MAX_COLUMNS, tooManyCells, widthOf } from './grid.js';
import { type Clues, isLabelRow, isRule } from './header.js';
import { findLayout, isValue, type Layout } from './layout.js';
import { brief, columnNames, folded, listed, tidy, withoutUnit } from './names.js';
import { type DecimalMark, isGap } from './numbers.js';
import { readGrids } from './reader.js';
import type { DateOrder } from './times.js';

export interface Sheet {
  file: string;
  /** Those that have a name or a value. */
  columns: RawColumn[];
  hasHeader: boolean;
  /** The line of the file that each row starts on. */
  lines: number[];
  convention: Convention;
  notes: string[];
}

export interface SheetOptions {
  sheet?: string;
  decimal?: DecimalMark;
  dates?: DateOrder;
  /** The column that names each row's group. */
  by?: string;
}

/** Each takes eight bytes even when it is empty, so a small file with a long header could fill the memory. */
const MAX_CELLS = 100e6;
const SUMMARY = /^((grand |sub)?totals?|sum|mean|average|avg|median|std|stdev|sd|min|max|count):?$/i;

export async function readSheet(
  file: string,
  { sheet, decimal, dates, by }: SheetOptions,
  clues: Clues,
): Promise<Sheet> {
  const grids = await readGrids(file, sheet);
  const layout = findLayout(file, grids, clues);
  const { grid, header, units } = layout;
  const width =
    header?.cells.length ?? Math.max(...grid.sample.filter(isDataOf(layout)).map(({ cells }) => widthOf(cells)));
  if (width > MAX_COLUMNS) {
    throw new InputError(
      `${file} has ${width} columns, and ${MAX_COLUMNS} is the most. Put one measurement in each row.`,
    );
  }

  const notes: string[] = [];
  const sheets = grids.flatMap((other) => (other.sheet && other.sample.length > 0 ? [other.sheet] : []));
  if (sheets.length > 1)
    notes.push(`Read the sheet "${grid.sheet}" of: ${listed(sheets)}. Choose another with --sheet.`);
  if (grid.strays?.length) notes.push(`Skipped as far from the table: the cells from ${listed(grid.strays)} down.`);
  if (!header) {
    notes.push(`No row names each of the columns, so they are x1 to x${width}, read from line ${layout.from} on.`);
  } else if (grid.sample[0].line < header.line)
    notes.push(`The header is line ${header.line}; what is above it was skipped.`);
  if (units && !units.cells.every(isRule)) notes.push(`Line ${units.line} was read as units.`);

  const headings = header?.cells ?? Array.from({ length: width }, (_, column) => `x${column + 1}`);
  const all = columnNames(headings).map(
    (name, column) => new RawColumn(file, name, tidy(headings[column]), unitOf(units?.cells[column])),
  );
  const stemOf = (name: string): string => folded(withoutUnit(name));
  for (const raw of all) if (by !== undefined && stemOf(raw.name) === stemOf(by)) raw.texts = [];
  const lines: number[] = [];
  eachDataRow(file, layout, width, notes, ({ cells, line }) => {
    if (lines.push(line) * width > MAX_CELLS)
      throw new InputError(`${file} has over ${MAX_CELLS / 1e6} million cells. Give fewer of its rows or columns.`);
    for (let column = 0; column < width; column++) all[column].add(cells[column], line);
  });

  const columns = all.filter(
    ({ heading, numbers, words, unsaved }) => (header && heading) || numbers + words + unsaved > 0,
  );
  for (const { name, heading } of columns) {
    if (heading && name !== heading)
      notes.push(`Two columns are named "${heading}"; the later one is called "${name}".`);
  }
  return {
    file,
    columns,
    hasHeader: Boolean(header),
    lines,
    convention: { ...conventionOf(layout, columns, decimal), dates },
    notes,
  };
}

function isDataOf({ from, isComment }: Layout): (row: GridRow) => boolean {
  return ({ line, cells }) => line >= from && !isComment(cells) && cells.some(isValue);
}

function unitOf(cell: Cell | undefined): string {
  return cell === undefined || isGap(cell) || isRule(cell) ? '' : tidy(cell).replace(/^#? ?[([]?(.*?)[)\]]?$/, '$1');
}

/** Passes over comments, rules, repeats of the header, remarks on a row of their own, and totals at the foot. */
function eachDataRow(
  file: string,
  layout: Layout,
  width: number,
  notes: string[],
  visit: (row: GridRow) => void,
): void {
  const { grid, numeric, header, units, from, isComment, holds } = layout;
  const repeats = [header, units].map((row) => row?.cells.map(folded).join());
  const skipped: GridRow[] = [];
  /** Summaries if no data follows them, and otherwise rows that happen to be labelled so. */
  const footer: GridRow[] = [];
  let heading: GridRow | undefined;
  let taken = 0;

  const take = (row: GridRow): void => {
    // A workbook's cells cannot shift, so there anything past the header is a remark.
    if (grid.kind !== 'sheet' && widthOf(row.cells) > width) throw tooManyCells(file, row, width);
    taken++;
    // With spaces alone between cells, nothing says which one is missing.
    visit(grid.kind === 'aligned' && row.cells.length < width ? { ...row, cells: [] } : row);
  };

  grid.each(from, (row) => {
    const { cells } = row;
    if (isComment(cells)) return;
    if (!numeric.some((column) => holds(cells, column))) {
      if (repeats.includes(cells.map(folded).join()) || (cells.every(isRule) && /[-=_]{3}/.test(cells.join()))) return;
      const filled = cells.filter((cell) => !isBlank(cell));
      if (width > 1 && (filled.length === 1 ? !isGap(filled[0]) : isLabelRow(cells, layout))) {
        const namesAll = numeric.length > 1 && filled.length > 1 && numeric.every((column) => !isGap(cells[column]));
        // Above the first row of data, further rows of words describe the same columns.
        if (taken > 0 && namesAll && cells.length <= width && new Set(filled).size === filled.length) heading ??= row;
        return void skipped.push(row);
      }
    }
    if (heading) {
      throw new InputError(
        `${file}, line ${heading.line}, looks like the header of a second table (${listed(heading.cells.map(tidy))}). ` +
          'Keep one table in a file or sheet.',
      );
    }
    if (SUMMARY.test(String(cells.find((cell) => !isBlank(cell))).trim())) return void footer.push(row);
    if (footer.length > 0) footer.splice(0).forEach(take);
    take(row);
  });

  // Summaries have a label each, and are fewer than the rows that they sum up.
  const labels = new Set(footer.map(({ cells }) => cells.find((cell) => !isBlank(cell))));
  if (labels.size < footer.length || footer.length > taken) footer.splice(0).forEach(take);
  const rest = [...skipped, ...footer].sort((a, b) => a.line - b.line);
  if (rest.length > 0) {
    const first = `line ${rest[0].line} ("${brief(rest[0].cells.join(' '))}")`;
    notes.push(`Skipped as remarks or totals: ${first}${rest.length > 1 ? ` and ${rest.length - 1} more` : ''}.`);
  }
}

function conventionOf({ grid }: Layout, columns: RawColumn[], given?: DecimalMark): Convention {
  const marks = (['point', 'comma'] as const).filter((mark) =>
    columns.some((column) => column.isNumeric && column.needs[mark]),
  );
  return { given, shown: marks.length === 1 ? marks[0] : undefined, separator: grid.kind };
}
