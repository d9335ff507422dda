// A file as rows of cells, in each of the ways that it could be read. Which one is the table is decided elsewhere.
import { readFile, stat } from 'node:fs/promises';
import { CsvError, parse } from 'csv-parse/sync';
import { hasCode, InputError, messageOf } from '../errors.js';
import { unpacked } from '../gzip.js';
import { commonest } from '../statistics.js';
import { textOf } from '../text.js';
import { type Grid, type GridRow, widthOf } from './grid.js';
import { addressOf, readWorkbook, type Worksheet } from './workbook.js';

/** A file is read whole, as one string, and Node's strings end at about 512 MB. A workbook unpacks to several times its size. */
const MAX_BYTES = 500e6;
const MAX_WORKBOOK_BYTES = 100e6;
const MAX_LINES = 10_000_000;
/** The layout is worked out from the start of a file, once for each way of cutting it. */
const SAMPLE_ROWS = 400;
const SAMPLE_CHARACTERS = 1 << 20;
/** More empty columns than a screen shows separate a table from what was typed somewhere else. */
const MAX_EMPTY_COLUMNS = 26;
/** A logger that loses its power leaves a run of zero bytes. Near the start of a binary file there are more. */
const MAX_ZERO_RUNS = 2;
const SNIFFED_CHARACTERS = 1000;

/** One grid for each sheet of a workbook, or for each separator that a text file might use. */
export async function readGrids(path: string, sheet?: string): Promise<Grid[]> {
  const bytes = await unpacked(path, await readBytes(path), MAX_BYTES);
  if (bytes.toString('latin1', 0, 4) === 'PK\x03\x04') return sheetsOf(path, bytes, sheet);
  if (sheet !== undefined) throw new InputError(`--sheet is for a workbook, and ${path} is text. Leave it out.`);
  const text = decode(path, bytes);
  if (!text.trim()) throw new InputError(`${path} is empty. Save or export it again.`);
  if (text.length > MAX_LINES && fromLine(text, MAX_LINES + 1)) {
    throw new InputError(`${path} has over ${MAX_LINES / 1e6} million lines. Give a sample of its rows.`);
  }
  const separators = (['\t', ';', '|', ','] as const).map((separator) => separated(path, text, separator));
  return [...separators, ...[atAnySpace, atWideSpace, keepingTimes].map((cut) => aligned(text, cut))];
}

async function readBytes(path: string): Promise<Buffer> {
  try {
    if ((await stat(path)).size <= MAX_BYTES) return await readFile(path);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) throw new InputError(`There is no file ${path}.`);
    if (hasCode(error, 'EISDIR')) throw new InputError(`${path} is a folder. Give a CSV, TSV or xlsx file.`);
    throw new InputError(`${path} cannot be read: ${messageOf(error)}`);
  }
  throw new InputError(`${path} is larger than ${MAX_BYTES / 1e6} MB. Give a sample of its rows.`);
}

function decode(path: string, bytes: Buffer): string {
  const text = textOf(bytes).replace(/\r\n?/g, '\n');
  if (text.slice(0, SNIFFED_CHARACTERS).split(/\0+/).length - 1 > MAX_ZERO_RUNS) {
    throw new InputError(`${path} is neither text nor an xlsx workbook. Save it as "CSV UTF-8" or as .xlsx.`);
  }
  // A table copied from a chat keeps its code fence.
  return text.startsWith('```') ? text.replace(/^.*/, '').replace(/\n```\s*$/, '') : text;
}

function gridOf(kind: Grid['kind'], sample: Grid['each'], all: Grid['each']): Grid {
  const rows: GridRow[] = [];
  try {
    sample(1, (row) => widthOf(row.cells) > 0 && rows.push(row));
  } catch (error) {
    // A wrong separator or the end of the sample can break a quote. A real fault shows when the grid is read in full.
    if (!(error instanceof InputError)) throw error;
  }
  return { kind, sample: rows, each: (from, visit) => all(from, (row) => widthOf(row.cells) > 0 && visit(row)) };
}

function separated(path: string, text: string, delimiter: Grid['kind']): Grid {
  const ltrim = delimiter !== '\t';
  const cut = (line: string): string[] => line.split(delimiter).map((cell) => (ltrim ? cell.trimStart() : cell));
  const read = (source: string, from: number, visit: (row: GridRow) => void, to?: number): void => {
    // Most tables of numbers have no quotes, and cutting those by hand is several times faster.
    if (!source.includes('"')) return eachLine(source.split('\n', to), from, cut, visit);
    let line = from;
    let checked = 0;
    const unclosed = (): InputError =>
      new InputError(
        `${path}, line ${line}, opens a quote (") that is not closed. Close it, and write "" for a quote inside.`,
      );
    const take = (cells: string[]): null => {
      let breaks = 0;
      for (const cell of cells) {
        if (!cell.includes('\n')) continue;
        breaks += cell.split('\n').length - 1;
        // Stray quotes are let through, but not one that has swallowed the rows below it.
        checked = source.indexOf(`"${cell.replaceAll('"', '""')}"`, checked);
        if (checked < 0) throw unclosed();
      }
      visit({ cells, line, end: line + breaks });
      line += breaks + 1;
      return null;
    };
    try {
      const lenient = { relax_quotes: true, relax_column_count: true, ltrim };
      parse(source, { delimiter, record_delimiter: '\n', to, on_record: take, ...lenient });
    } catch (error) {
      throw error instanceof CsvError ? unclosed() : error;
    }
  };
  return gridOf(
    delimiter,
    (from, visit) => read(text.slice(0, SAMPLE_CHARACTERS), from, visit, SAMPLE_ROWS),
    (from, visit) => read(fromLine(text, from), from, visit),
  );
}

function eachLine(lines: string[], from: number, cut: (line: string) => string[], visit: (row: GridRow) => void): void {
  lines.forEach((line, index) => visit({ cells: cut(line), line: from + index }));
}

function fromLine(text: string, line: number): string {
  let at = 0;
  for (let skipped = 1; skipped < line && at < text.length; skipped++) at = text.indexOf('\n', at) + 1 || text.length;
  return text.slice(at);
}

const unquote = (cell: string): string => (cell[0] === '"' ? cell.replace(/^"(.*)"$/, '$1') : cell);
const atAnySpace = (line: string): string[] =>
  line.match(/"[^"]*"|[^ \t]+(?:(?<=\d) +(?:±|\+\/?-) +\d[^ \t]*)?/g) ?? [];
const keepingTimes = (line: string): string[] => line.match(/[^ \t]+(?: \d\d?:\d\d[^ \t]*)?(?: [AP]M\b)?/g) ?? [];
const atWideSpace = (line: string): string[] => line.split(/[ \t]{2,}|\t/);
const keepingUnits = (line: string): string[] => line.match(/[^ \t]+( [([][^)\]]*[)\]])?/g) ?? [];

/** Columns lined up with spaces. Names and text may hold spaces too, so each line takes the cut that fits the table. */
function aligned(text: string, usualCut: (line: string) => string[]): Grid {
  const start = text.slice(0, SAMPLE_CHARACTERS).split('\n', SAMPLE_ROWS);
  const width = commonest(start.filter((line) => /^[^#]*\d/.test(line)).map((line) => usualCut(line.trim()).length));
  const cut = (line: string): string[] => {
    const [, marker = '', content] = /^(#+(?![A-Z/0]+[!?]|N\/A)|%|\/\/)?\s*(.*)/s.exec(line.trim())!;
    const bare = content.replace(/\s#\s.*/, '');
    let cells = usualCut(bare);
    if (cells.length !== width) {
      cells = [atWideSpace(bare), keepingUnits(bare), atAnySpace(bare)].find(({ length }) => length === width) ?? cells;
    }
    return cells.map((cell, column) => (column === 0 ? marker : '') + unquote(cell));
  };
  return gridOf(
    'aligned',
    (from, visit) => eachLine(start, from, cut, visit),
    (from, visit) => eachLine(fromLine(text, from).split('\n'), from, cut, visit),
  );
}

function sheetsOf(path: string, bytes: Buffer, wanted?: string): Grid[] {
  if (bytes.length > MAX_WORKBOOK_BYTES) {
    throw new InputError(`${path} is a workbook of over ${MAX_WORKBOOK_BYTES / 1e6} MB. Save the sheet as CSV.`);
  }
  let sheets: Worksheet[];
  try {
    sheets = readWorkbook(bytes);
  } catch (error) {
    throw new InputError(`${path} does not open as an xlsx workbook (${messageOf(error)}). Save it as .xlsx or CSV.`);
  }
  const grids = sheets.map(sheetGrid);
  if (wanted === undefined) return grids;

  const named = grids.find(({ sheet }) => sheet?.trim().toLowerCase() === wanted.trim().toLowerCase());
  const chosen = named ?? grids[Number(wanted) - 1];
  if (chosen) return [chosen];
  const names = grids.map(({ sheet }) => sheet).join(', ');
  throw new InputError(`${path} has no sheet "${wanted}". Its sheets are: ${names}. Choose one with --sheet.`);
}

/** Takes the run of columns that holds the most cells. */
function sheetGrid({ name, rows }: Worksheet): Grid {
  const filled = new Map<number, { count: number; line: number }>();
  for (const { cells, line } of rows) {
    // Unlike a loop over places, this passes over the holes at no cost.
    for (const key in cells) {
      const column = filled.get(+key) ?? filled.set(+key, { count: 0, line }).get(+key)!;
      column.count++;
    }
  }
  const columns = [...filled.keys()].sort((a, b) => a - b);
  const starts = new Map<number, number>();
  columns.forEach((column, at) => {
    const before = columns[at - 1] ?? 0;
    starts.set(column, column - before > MAX_EMPTY_COLUMNS ? column : (starts.get(before) ?? 0));
  });
  const start = commonest([...starts.values()], (_, at) => filled.get(columns[at])!.count);
  const inside = (column: number): boolean => starts.get(column) === start;
  const width = (columns.findLast(inside) ?? -1) + 1 - (start ?? 0);

  const read =
    (some: GridRow[]): Grid['each'] =>
    (from, visit) => {
      for (const { cells, line } of some)
        if (line >= from) visit({ cells: Array.from({ length: width }, (_, at) => cells[start + at] ?? ''), line });
    };
  const strays = columns.filter((column) => !inside(column)).map((at) => addressOf(at, filled.get(at)!.line));
  return { ...gridOf('sheet', read(rows.slice(0, SAMPLE_ROWS)), read(rows)), sheet: name, strays };
}
