/** A table of text, such as prompts and answers. Its header is found by the names that the caller expects. */
import { InputError } from '../errors.js';
import { type Grid, type GridRow, isBlank, tooManyCells, unsavedFormula, widthOf } from './grid.js';
import { columnNames, folded, listed, tidy } from './names.js';
import { UNSAVED } from './numbers.js';
import { readGrids } from './reader.js';

/** The header is sought in so many rows, which leaves room for a title and notes above it. */
const HEADER_ROWS = 50;

export interface Cells {
  /** Distinct and trimmed. An expected name is spelled as the caller spelled it. */
  header: string[];
  /** Each has one cell for each name. Empty rows are left out. */
  rows: { cells: string[]; line: number }[];
}

/** The header is the first row that holds the most of the `expected` names, in any case. It must hold at least one. */
export async function readCells(
  path: string,
  { expected, sheet, remedy = 'Rename one in its header row' }: { expected: string[]; sheet?: string; remedy?: string },
): Promise<Cells> {
  const grids = (await readGrids(path, sheet)).filter(({ kind }) => kind !== 'aligned');
  const { grid, row } = findHeader(path, grids, expected, remedy);
  const given = row.cells.map((cell) => expected.find((name) => folded(name) === folded(cell)) ?? tidy(cell));
  const twice = expected.find((name) => given.indexOf(name) !== given.lastIndexOf(name));
  if (twice) throw new InputError(`${path} has two columns named "${twice}". Rename or remove one.`);

  // In a text file, a value past the last name is the sign of a separator without quotes.
  const width = grid.kind === 'sheet' ? Infinity : widthOf(given);
  const named = given.flatMap((name, column) => (name ? [column] : []));
  const rows: Cells['rows'] = [];
  grid.each(row.line, (next) => {
    if (widthOf(next.cells) > width) throw tooManyCells(path, next, width);
    const isHeader = named.every((column) => next.cells[column] === row.cells[column]);
    const cells = named.map((column) => String(next.cells[column] ?? ''));
    if (grid.kind === 'sheet' && cells.includes(UNSAVED)) throw unsavedFormula(`Line ${next.line} of ${path}`);
    if (!isHeader && !cells.every(isBlank)) rows.push({ cells, line: next.line });
  });
  return { header: columnNames(given.filter(Boolean)), rows };
}

function findHeader(path: string, grids: Grid[], expected: string[], remedy: string): { grid: Grid; row: GridRow } {
  const wanted = expected.map(folded);
  const rows = grids.flatMap((grid) =>
    grid.sample.slice(0, HEADER_ROWS).map((row) => {
      const names = row.cells.map(folded).filter(Boolean);
      return {
        grid,
        row,
        several: Number(names.length > 1),
        found: wanted.filter((name) => names.includes(name)).length,
      };
    }),
  );
  // A title may be an expected word too, but it stands alone.
  const [best] = rows.sort((a, b) => b.found - a.found || b.several - a.several || a.row.line - b.row.line);
  if (best?.found) return best;
  if (!best)
    throw new InputError(`${path} holds no table. Check that it has a header row and that its quotes are closed.`);
  throw new InputError(
    `${path} has no column "${expected[0]}". Its columns are: ${listed(best.row.cells.map(tidy).filter(Boolean))}. ` +
      `${remedy}.`,
  );
}
