/** Which of the rows above a table's numbers holds its names, and which its units. */
import { type Cell, type Grid, type GridRow, isBlank } from './grid.js';
import { folded, tidy, withoutUnit } from './names.js';
import { isGap, isNumber, isUnit } from './numbers.js';

/** What is known of the header's names. */
export interface Clues {
  /** Names that it has, which settle any doubt about it. */
  expected: string[];
  /** Words that may be among them, which only choose between rows that are as likely. */
  hints?: string[];
}

/** What the rows of numbers show of a table. */
export interface Body {
  grid: Grid;
  /** The columns that hold numbers or times near the top of the file. */
  numeric: number[];
  /** The usual number of cells in a row. */
  width: number;
  isComment(cells: Cell[]): boolean;
  /** Whether a cell is of its column's kind. A date above numbers is their name. */
  holds(cells: Cell[], column: number): boolean;
}

export interface Header {
  header?: GridRow;
  units?: GridRow;
}

/** A row above the data. A comment has lost its marker. */
interface Line extends GridRow {
  comment: boolean;
  /** It says that it holds the names, as "# columns: t x" does. */
  isLabelled?: boolean;
}

/** So many rows that count up by one show that the first column numbers the rows. */
const COUNTED_ROWS = 5;

const NAMES_LABEL = /^(?:col(?:umn)?s?(?: names)?|fields|names|variables|headers?|data) ?[:=] ?/i;
const UNITS_LABEL = /^units? ?[:=] ?/i;
const ONE_NAME = /^col(?:umn)?\.? ?(\d+) ?[-:=] ?(.+)/i;
/** How a data logger says that it sampled or summed up each column. */
const PROCESSING = /^(Smp|Avg|Tot|Min|Max|Std|TM[nx]|SM[nxM]|WVc|Med|ETsz)$/;

const isText = (cell: Cell | undefined): boolean => !isGap(cell) && !isNumber(cell);
const follows = (row: GridRow, before: GridRow): boolean => row.line === (before.end ?? before.line) + 1;

/** A row of words, where the table has numbers. */
export function isLabelRow(cells: Cell[], { numeric, holds }: Body): boolean {
  const words = numeric.filter((column) => isText(cells[column]) && !holds(cells, column)).length;
  // An index column often has no name.
  return 2 * words > numeric.filter((column) => column > 0 || !isBlank(cells[0])).length;
}

export function matches(row: GridRow | undefined, wanted: string[]): number {
  if (wanted.length === 0) return 0;
  const names = new Set(row?.cells.flatMap((cell) => [folded(cell), folded(withoutUnit(tidy(cell)))]));
  return wanted.filter((name) => names.has(folded(name))).length;
}

/** `first` is the first row of data. */
export function findHeader(body: Body, first: GridRow, clues: Clues): Header {
  const { grid, numeric, width, isComment, holds } = body;
  const { expected, hints = [] } = clues;
  const fits = ({ cells }: GridRow): boolean => grid.kind !== 'aligned' || cells.length === width;
  const above = grid.sample
    .filter(({ line }) => line < first.line)
    .map((row): Line => (isComment(row.cells) ? uncommented(row, body, clues) : { ...row, comment: false }));
  const known = loggersHeader(above) ?? listedHeader(above, width);
  if (known) return known;

  // A comment such as "# Operator: Kim" is a setting.
  const labels = above.filter(
    (row) =>
      fits(row) &&
      isLabelRow(row.cells, body) &&
      (!row.comment || (row.cells.length >= width && !/[:=]$/.test(String(row.cells[0])))),
  );
  // Units stand right below the names. Without names above them, m, g and h are names themselves.
  const unitsBelow = (header: GridRow): GridRow | undefined => {
    const next = above.find(({ line }) => line > header.line);
    return next && !next.isLabelled && areUnits(next.cells) ? next : undefined;
  };
  const isComplete = ({ cells }: GridRow): boolean =>
    numeric.every((column) => column === 0 || !isBlank(cells[column]));
  const isUnitsOf = (row: Line, before: Line): boolean =>
    isComplete(before) &&
    unitsBelow(before)?.line === row.line &&
    follows(row, before) &&
    (row.comment || !before.comment || before.cells[0] === '#') &&
    !(before.comment && isProse(before) && !isProse(row) && matches(row, hints) > matches(before, hints));
  const names = labels.filter((row, index) => index === 0 || !isUnitsOf(row, labels[index - 1]));

  // A first row of data in which an instrument wrote ERR has words too, but repeats them or has numbers beside them.
  const isPure = ({ cells }: Line): boolean =>
    !cells.some(isNumber) && new Set(numeric.map((at) => cells[at])).size > 1;
  // What follows names and their units without a break says more about the same columns.
  const isAddition = (row: Line): boolean => {
    const [before, units] = [2, 1].map((back) => labels[labels.indexOf(row) - back]);
    return Boolean(before) && isUnitsOf(units, before) && follows(row, units) && !unitsBelow(row);
  };
  const merits = (row: Line): number[] =>
    [
      matches(row, expected),
      isComplete(row),
      !row.comment,
      row.isLabelled ?? false,
      isPure(row),
      matches(row, hints),
      !isAddition(row),
      !(row.comment && isProse(row)),
    ].map(Number);
  const header = bestOf(names.toReversed(), merits);
  if (header) return { header, units: unitsBelow(header) };

  // Some names may be numbers, such as years, and a header may be too short for its rows.
  if (numeric.some((column) => isText(first.cells[column]) && !holds(first.cells, column))) return { header: first };
  const last = above.findLast(({ comment }) => !comment);
  // R and pandas print row numbers with no name above them.
  if (grid.kind === 'aligned' && last?.cells.length === width - 1 && /^[01]$/.test(String(first.cells[0]))) {
    const numbered = grid.sample.filter(({ line }) => line >= first.line).slice(0, COUNTED_ROWS);
    if (numbered.every(({ cells }, row) => Number(cells[0]) === Number(first.cells[0]) + row) && width > 2) {
      return { header: { ...last, cells: ['', ...last.cells] } };
    }
  }
  const hasNames =
    last && fits(last) && last.cells.some(isText) && last.cells.filter((cell) => !isBlank(cell)).length > 1;
  return hasNames ? { header: last } : {};
}

/** Compares the items' merits in order: a later merit only breaks a tie. Among equals, the first item wins. */
export function bestOf<T>(items: T[], meritsOf: (item: T) => number[]): T | undefined {
  const scored = items.map((item) => ({ item, merits: meritsOf(item) }));
  scored.sort((a, b) => a.merits.map((merit, rank) => b.merits[rank] - merit).find(Boolean) ?? 0);
  return scored[0]?.item;
}

/** Names, units and processing, as Campbell's loggers write them. Their units are free text. */
function loggersHeader(above: Line[]): Header | undefined {
  const at = above.findLastIndex(({ cells }) => {
    const words = cells.map(tidy).filter(Boolean);
    const isOwn = words.includes('Smp') || above[0].cells[0] === 'TOA5';
    return isOwn && words.every((word) => PROCESSING.test(word));
  });
  if (at < 2) return undefined;
  // A row of empty units is not among the rows.
  const hasUnits = follows(above[at], above[at - 1]);
  return hasUnits ? { header: above[at - 2], units: above[at - 1] } : { header: above[at - 1] };
}

/** A comment for each name, as in "# Column 1: time". */
function listedHeader(above: Line[], width: number): Header | undefined {
  if (above.some(({ comment }) => !comment)) return undefined;
  const names = above.flatMap(({ cells, line }) => {
    const [, number, name] = ONE_NAME.exec(tidy(cells.join(' '))) ?? [];
    return name ? [{ number: Number(number), name, line }] : [];
  });
  if (names.length !== width || names.some(({ number }, at) => number !== names[0].number + at)) return undefined;
  return { header: { cells: names.map(({ name }) => name), line: names[0].line } };
}

/** `# time` is the name time, but `#` and `% yield` are names as they stand. */
function uncommented(row: GridRow, { grid, width }: Body, { expected, hints = [] }: Clues): Line {
  const start = tidy(row.cells[0]).replace(/^(#+|\/\/|%(?! )) ?(?=.)/, '');
  const isAligned = grid.kind === 'aligned';
  const text = [start, ...row.cells.slice(1)].join(isAligned ? ' ' : ',');
  const label = NAMES_LABEL.exec(text) ?? UNITS_LABEL.exec(text);
  const line = { ...row, comment: true, isLabelled: NAMES_LABEL.test(text) };

  // Names that were typed into a comment need not be cut as the numbers are.
  const rest = text.slice(label?.[0].length);
  const cells = [rest.split(/[,;|]/), rest.match(/[^\s([]+( ?[([][^)\]]*[)\]])?|[([][^)\]]*[)\]]/g) ?? []]
    .find(({ length }) => length === width)
    ?.map(tidy);
  const isMiscut = row.cells.length !== width || (isAligned && /[,;]$/.test(start));
  if (cells && (label || (isMiscut && matches({ ...row, cells }, [...expected, ...hints]) > 0)))
    return { ...line, cells };
  const asCut = row.cells.with(0, start);
  return { ...line, cells: isAligned ? asCut.map((cell) => String(cell).replace(/[,;]$/, '')) : asCut };
}

/** Names are written alike, while a remark starts with its only capital. */
function isProse({ cells }: GridRow): boolean {
  return /^\p{Lu}\p{Ll}+( [\p{Ll}\d]+)+\.?$/u.test(tidy(cells.join(' ')));
}

function areUnits(cells: Cell[]): boolean {
  const filled = cells.map(tidy).filter((cell) => !isGap(cell) && cell !== '1' && cell !== '#');
  const units = filled.filter((cell) => /^[([].*[)\]]$/.test(cell) || isUnit(cell));
  return !filled.some(isNumber) && 2 * units.length >= filled.length && (units.length > 0 || cells.every(isRule));
}

/** Part of a line drawn across a table. */
export function isRule(cell: Cell): boolean {
  return /^[-=_:+\s]*$/.test(String(cell));
}
