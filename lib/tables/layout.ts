/** Finds a table of numbers in a file: its separator or sheet, and where its rows begin. */
import { InputError } from '../errors.js';
import { commonest } from '../statistics.js';
import { type Cell, type Grid, type GridRow, isBlank, unsavedFormula, widthOf } from './grid.js';
import { bestOf, type Body, type Clues, findHeader, type Header, matches } from './header.js';
import { isGap, isNumber, UNSAVED } from './numbers.js';
import { readMoment } from './times.js';

export interface Layout extends Body, Header {
  /** The line from which rows are data. */
  from: number;
}

/** A column is numeric if over this share of typical rows have a value in it, which allows for many gaps. */
const MIN_NUMERIC_SHARE = 1 / 4;
/** Numbers belong to a preamble if a new row of names comes within so many rows. */
const HEADING_LOOKAHEAD = 3;

export const isValue = (cell: Cell | undefined): boolean => isNumber(cell) || readMoment(cell) !== undefined;

export function findLayout(path: string, grids: Grid[], clues: Clues): Layout {
  const layouts = grids.map((grid) => layoutOf(grid, clues)).filter((layout) => layout !== undefined);
  const best = bestOf(layouts, (layout) => meritsOf(layout, clues.expected));
  if (best) return best;
  const unsaved = grids.flatMap(({ sample }) => sample).find(({ cells }) => cells.includes(UNSAVED));
  if (unsaved) throw unsavedFormula(`Line ${unsaved.line} of ${path}`);
  throw new InputError(`${path} has no rows of numbers near its top. Give a table with one measurement in each row.`);
}

function meritsOf({ grid, header, numeric, from, holds }: Layout, expected: string[]): number[] {
  const body = grid.sample.filter(({ line }) => line >= from);
  const named = matches(header, expected);
  if (grid.kind === 'sheet') {
    const hasFormulas = body.some(({ cells }) => cells.includes(UNSAVED));
    return [named, Number((numeric.length > 1 || hasFormulas) && body.length > 1)];
  }
  // The right separator leaves the most digits in whole numbers: cut at commas, 1,5;2,5 loses two of its four.
  const numbers = body.flatMap(({ cells }) => numeric.filter((at) => holds(cells, at)).map((at) => cells[at]));
  const digits = numbers.join('').replace(/\D/g, '').length;
  const headed = numeric.filter((column) => !header || !isBlank(header.cells[column])).length;
  return [Number(Boolean(header)), digits, named, headed, -numeric.length];
}

function layoutOf(grid: Grid, clues: Clues): Layout | undefined {
  const count = ({ cells }: GridRow): number => cells.filter(isValue).length;
  const marked = ([first]: Cell[]): boolean =>
    /^\s*(#|%|\/\/)/.test(String(first)) && !/^#(N\/A|\S+[!?])$/.test(String(first));
  // Where every row starts with #, that is a label such as #12.
  const isComment = grid.sample.some((row) => !marked(row.cells) && count(row) > 0) ? marked : () => false;
  const rows = grid.sample.filter(({ cells }) => !isComment(cells));

  // Rows with more numbers count for more, so that a long list of settings does not pass for the table.
  const counts = rows.map(count);
  const usual = commonest(counts.filter(Boolean), (numbers) => numbers ** 2);
  const typical = rows.filter((_, index) => counts[index] === usual);
  if (typical.length === 0) return undefined;
  const width = commonest(typical.map(({ cells }) => widthOf(cells)));
  const share = (column: number, test: typeof isValue): number =>
    typical.filter(({ cells }) => test(cells[column])).length / typical.length;
  const numeric = [...Array(Math.max(...typical.map(({ cells }) => cells.length))).keys()].filter(
    (column) => share(column, isValue) > MIN_NUMERIC_SHARE,
  );
  const times = new Set(numeric.filter((column) => 2 * share(column, isNumber) < share(column, isValue)));
  const holds = (cells: Cell[], column: number): boolean => (times.has(column) ? isValue : isNumber)(cells[column]);

  const isData = ({ cells }: GridRow): boolean => 2 * numeric.filter((at) => holds(cells, at)).length > numeric.length;
  const isHeading = (row: GridRow): boolean =>
    numeric.every((column) => !isGap(row.cells[column]) && !holds(row.cells, column)) &&
    rows.find(({ cells }) => cells.join() === row.cells.join()) === row;
  const first =
    rows.find(
      (row, index) =>
        isData(row) && !(numeric.length > 1 && rows.slice(index, index + HEADING_LOOKAHEAD).some(isHeading)),
    ) ?? typical[0];
  const body = { grid, numeric, width, isComment, holds };
  const top = findHeader(body, first, clues);
  const last = top.units ?? top.header;
  return { ...body, ...top, from: last ? (last.end ?? last.line) + 1 : first.line };
}
