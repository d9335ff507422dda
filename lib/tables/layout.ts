/** Finds a table of numbers in a file: its separator or sheet, its header, and where its rows begin. */
import { InputError } from '../errors.js';
import { type Cell, commonest, type Grid, type GridRow, isBlank, widthOf } from './grid.js';
import { folded, tidy } from './names.js';
import { isGap, isUnit, readNumber } from './numbers.js';

export interface Layout {
  grid: Grid;
  /** The columns that hold numbers near the top of the file. */
  numeric: number[];
  /** The usual number of cells in a row. */
  width: number;
  header?: GridRow;
  units?: GridRow;
  /** The line from which rows are data. */
  from: number;
  isComment(cells: Cell[]): boolean;
}

/** A row above the data, with any comment marker taken off once it is seen to hold names. */
interface Line extends GridRow {
  comment: boolean;
}

const isNumber = (cell: Cell | undefined): boolean => readNumber(cell) !== undefined;
const isText = (cell: Cell | undefined): boolean => !isGap(cell) && !isNumber(cell);

/** `expected` holds names that the header is known to have, which settle any doubt about it. */
export function findLayout(path: string, grids: Grid[], expected: string[]): Layout {
  const layouts = grids.map((grid) => layoutOf(grid, expected)).filter((layout) => layout !== undefined);
  if (layouts.length === 0) {
    throw new InputError(`${path} has no rows of numbers near its top. Give a table with one measurement in each row.`);
  }
  const scored = layouts.map((layout) => ({ layout, merits: meritsOf(layout, expected) }));
  scored.sort((a, b) => a.merits.map((merit, rank) => b.merits[rank] - merit).find(Boolean) ?? 0);
  return scored[0].layout;
}

/** A row of words, where the table has numbers. */
export function isLabelRow(cells: Cell[], numeric: number[]): boolean {
  const words = numeric.filter((column) => isText(cells[column])).length;
  // An index column often has no name.
  return 2 * words > numeric.filter((column) => column > 0 || !isBlank(cells[0])).length;
}

/** In falling order of weight. Among equals, the first separator or sheet wins. */
function meritsOf({ grid, header, numeric, from }: Layout, expected: string[]): number[] {
  const body = grid.sample.filter(({ line }) => line >= from);
  const named = matches(header, expected);
  if (grid.kind === 'sheet') return [named, Number(numeric.length > 1 && body.length > 1)];
  // The right separator leaves the most digits in whole numbers: cut at commas, 1,5;2,5 loses two of its four.
  const numbers = body.flatMap(({ cells }) => numeric.map((column) => cells[column]).filter(isNumber));
  const digits = numbers.join('').replace(/\D/g, '').length;
  const headed = numeric.filter((column) => !header || !isBlank(header.cells[column])).length;
  return [Number(Boolean(header)), digits, named, headed, -numeric.length];
}

function matches(row: GridRow | undefined, expected: string[]): number {
  const names = new Set(row?.cells.map(folded));
  return expected.filter((name) => names.has(folded(name))).length;
}

function layoutOf(grid: Grid, expected: string[]): Layout | undefined {
  const count = ({ cells }: GridRow): number => cells.filter(isNumber).length;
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
  const numeric = [...Array(Math.max(...typical.map(({ cells }) => cells.length))).keys()].filter(
    (column) => 4 * typical.filter(({ cells }) => isNumber(cells[column])).length > typical.length,
  );

  const isData = ({ cells }: GridRow): boolean =>
    2 * numeric.filter((at) => isNumber(cells[at])).length > numeric.length;
  // Numbers just above a new row of names belong to the preamble.
  const isHeading = (row: GridRow): boolean =>
    numeric.every((column) => isText(row.cells[column])) &&
    rows.find(({ cells }) => cells.join() === row.cells.join()) === row;
  const first =
    rows.find((row, index) => isData(row) && !(numeric.length > 1 && rows.slice(index, index + 3).some(isHeading))) ??
    typical[0];
  const layout = { grid, numeric, width, isComment };
  const top = findHeader(layout, first, expected);
  return { ...layout, ...top, from: top.header ? (top.units ?? top.header).line + 1 : first.line };
}

function findHeader(
  { grid, numeric, width, isComment }: Omit<Layout, 'from'>,
  first: GridRow,
  expected: string[],
): Pick<Layout, 'header' | 'units'> {
  const fits = ({ cells }: GridRow): boolean => grid.kind !== 'aligned' || cells.length === width;
  const above = grid.sample
    .filter(({ line }) => line < first.line)
    .map((row) => ({ ...row, comment: isComment(row.cells) }));
  const labels = above
    .filter((row) => fits(row) && isLabelRow(row.cells, numeric) && (!row.comment || row.cells.length >= width))
    .map((row) => (row.comment ? { ...row, cells: row.cells.with(0, uncommented(row.cells[0])) } : row));

  // Units stand right below the names. Without names above them, m, g and h are names themselves.
  const unitsBelow = (header: GridRow): GridRow | undefined => {
    const next = above.find(({ line }) => line > header.line);
    return next && areUnits(next.cells.with(0, uncommented(next.cells[0]))) ? next : undefined;
  };
  const isComplete = ({ cells }: GridRow): boolean =>
    numeric.every((column) => column === 0 || !isBlank(cells[column]));
  const isUnitsOf = (row: Line, before: Line): boolean =>
    isComplete(before) &&
    unitsBelow(before)?.line === row.line &&
    row.line === before.line + 1 &&
    (row.comment || !before.comment || before.cells[0] === '#');
  const names = labels.filter((row, index) => index === 0 || !isUnitsOf(row, labels[index - 1]));

  // A first row of data in which an instrument wrote ERR has words too, but repeats them or has numbers beside them.
  const isPure = ({ cells }: Line): boolean =>
    !cells.some(isNumber) && new Set(numeric.map((at) => cells[at])).size > 1;
  const rank = (row: Line): number =>
    8 * matches(row, expected) + 4 * +isComplete(row) + 2 * +!row.comment + +isPure(row);
  const header = names.toReversed().sort((a, b) => rank(b) - rank(a))[0];
  if (header) return { header, units: unitsBelow(header) };

  // Some names may be numbers, such as years, and a header may be too short for its rows.
  if (numeric.some((column) => isText(first.cells[column]))) return { header: first };
  const last = above.findLast(({ comment }) => !comment);
  // R and pandas print row numbers with no name above them.
  if (grid.kind === 'aligned' && last?.cells.length === width - 1 && /^[01]$/.test(String(first.cells[0]))) {
    const numbered = grid.sample.filter(({ line }) => line >= first.line).slice(0, 5);
    if (numbered.every(({ cells }, row) => Number(cells[0]) === Number(first.cells[0]) + row) && width > 2) {
      return { header: { ...last, cells: ['', ...last.cells] } };
    }
  }
  const hasNames =
    last && fits(last) && last.cells.some(isText) && last.cells.filter((cell) => !isBlank(cell)).length > 1;
  return hasNames ? { header: last } : {};
}

/** `# time` is the name time, but `#` and `% yield` are names as they stand. */
function uncommented(cell: Cell): string {
  return tidy(cell).replace(/^(#+|\/\/|%(?! )) ?(?=.)/, '');
}

function areUnits(cells: Cell[]): boolean {
  const filled = cells.map(tidy).filter((cell) => !isGap(cell) && cell !== '1');
  const units = filled.filter((cell) => /^[([].*[)\]]$/.test(cell) || isUnit(cell));
  return !filled.some(isNumber) && 2 * units.length >= filled.length && (units.length > 0 || cells.every(isRule));
}

/** Part of a line drawn across a table. */
export function isRule(cell: Cell): boolean {
  return /^[-=_:+\s]*$/.test(String(cell));
}
