/**
 * The cells of an xlsx file, read straight from its XML. Ready-made readers fill in the rectangle out to the farthest
 * cell, and do not tell a duration from a date, or a formula that was never worked out from an empty cell.
 */
import { posix } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { unzipSync } from 'fflate';
import { getFormatDateInfo } from 'numfmt';
import { SaxesParser } from 'saxes';
import { type Cell, type GridRow, MAX_COLUMNS } from './grid.js';
import { UNSAVED } from './numbers.js';
import { serialAsText, type SerialKind } from './times.js';

export interface Worksheet {
  name: string;
  /** Only those that hold something. An empty cell is a hole. */
  rows: GridRow[];
}

type Attributes = Record<string, string | undefined>;

/** What the sheets of one workbook share. */
interface Shared {
  strings: string[];
  /** For each style that shows a number as a time. */
  kinds: (SerialKind | undefined)[];
  isFrom1904: boolean;
  /** The program that wrote the file asks for its formulas to be worked out on opening. */
  isStale: boolean;
}

/** A small archive can unpack to more than the memory holds. */
const MAX_UNPACKED_BYTES = 1e9;
const CHUNK_BYTES = 1 << 20;

export function readWorkbook(bytes: Uint8Array): Worksheet[] {
  let unpacked = 0;
  const files = unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (!/\.(xml|rels)$/.test(name)) return false;
      if ((unpacked += originalSize) > MAX_UNPACKED_BYTES) throw new Error('it unpacks to over 1 GB');
      return true;
    },
  });
  const part = (path: string): Uint8Array => {
    if (!files[path]) throw new Error(`it has no ${path}`);
    return files[path];
  };
  const links: { id?: string; type?: string; path: string }[] = [];
  eachElement(part('xl/_rels/workbook.xml.rels'), (_, { Id, Type, Target }) => {
    if (Target) links.push({ id: Id, type: Type?.split('/').at(-1), path: posix.resolve('/xl', Target).slice(1) });
  });
  const linked = (type: string): Uint8Array | undefined =>
    files[links.find((link) => link.type === type)?.path ?? `xl/${type}.xml`];

  const shared = {
    strings: stringsOf(linked('sharedStrings')),
    kinds: kindsOf(linked('styles')),
    isFrom1904: false,
    isStale: false,
  };
  const sheets: { name: string; path: string }[] = [];
  eachElement(part('xl/workbook.xml'), (tag, attributes) => {
    if (tag === 'workbookPr') shared.isFrom1904 ||= isTrue(attributes.date1904);
    if (tag === 'calcPr') shared.isStale = isTrue(attributes.fullCalcOnLoad);
    if (tag !== 'sheet') return;
    const id = Object.entries(attributes).find(([key]) => key.endsWith(':id'))?.[1];
    const link = links.find((other) => other.id === id && other.type === 'worksheet');
    if (link) sheets.push({ name: attributes.name ?? '', path: link.path });
  });
  return sheets.map(({ name, path }) => ({ name, rows: rowsOf(part(path), shared) }));
}

/** A place as a spreadsheet writes it, from a column counted from 0. */
export function addressOf(column: number, line: number | ''): string {
  return (
    (column < 26 ? '' : addressOf(Math.floor(column / 26) - 1, '')) +
    (10 + (column % 26)).toString(36).toUpperCase() +
    line
  );
}

const isTrue = (value?: string): boolean => value === '1' || value === 'true';

/** Visits each element as it closes, so children come before their parent. Names lose their prefix. */
function eachElement(
  xml: Uint8Array | undefined,
  visit: (tag: string, attributes: Attributes, text: string, parent?: string) => void,
): void {
  if (!xml) return;
  const parser = new SaxesParser({ position: false });
  const open: string[] = [];
  let text = '';
  parser.on('opentag', ({ name }) => {
    open.push(name.slice(name.indexOf(':') + 1));
    text = '';
  });
  parser.on('text', (more) => (text += more));
  parser.on('cdata', (more) => (text += more));
  parser.on('closetag', ({ attributes }) => visit(open.pop()!, attributes as Attributes, text, open.at(-1)));
  // A sheet can be longer than the longest string.
  const decoder = new StringDecoder();
  for (let at = 0; at < xml.length; at += CHUNK_BYTES)
    parser.write(decoder.write(Buffer.from(xml.subarray(at, at + CHUNK_BYTES))));
  parser.close();
}

/** `rPh` holds a guide to pronunciation, which is no part of the text. */
const isShownText = (tag: string, parent?: string): boolean => tag === 't' && parent !== 'rPh';

const unescaped = (text: string): string =>
  text.replace(/_x([\dA-F]{4})_/g, (_, code) => String.fromCharCode(parseInt(code, 16))).replace(/\r\n?/g, '\n');

function stringsOf(xml?: Uint8Array): string[] {
  const strings: string[] = [];
  let runs = '';
  eachElement(xml, (tag, _, text, parent) => {
    if (isShownText(tag, parent)) runs += text;
    if (tag !== 'si') return;
    strings.push(unescaped(runs));
    runs = '';
  });
  return strings;
}

function kindsOf(xml?: Uint8Array): Shared['kinds'] {
  const codes = new Map<number, string | undefined>();
  const ids: number[] = [];
  eachElement(xml, (tag, { numFmtId, formatCode }, _, parent) => {
    if (parent === 'numFmts') codes.set(Number(numFmtId), formatCode);
    if (tag === 'xf' && parent === 'cellXfs') ids.push(Number(numFmtId));
  });
  return ids.map((id) => {
    const code = codes.get(id);
    if (code === undefined) return builtInKind(id);
    if (/\[(h+|m+|s+)\]/i.test(code)) return 'duration';
    const { type, hours } = getFormatDateInfo(code);
    return type === 'none' ? undefined : type !== 'time' ? 'date' : hours ? 'clock' : 'duration';
  });
}

/** A file gives these formats by number alone. Those from 27 to 36 and from 50 to 58 are East Asian. */
function builtInKind(id: number): SerialKind | undefined {
  if (id >= 45 && id <= 47) return 'duration';
  if ((id >= 18 && id <= 21) || id === 32 || id === 33) return 'clock';
  return (id >= 14 && id <= 22) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? 'date' : undefined;
}

function rowsOf(xml: Uint8Array, shared: Shared): GridRow[] {
  const rows: GridRow[] = [];
  /** Some programs save 0 for every formula, in place of its value. */
  const zeros: [Cell[], number][] = [];
  let hasResults = false;
  let [cells, column, line] = [[] as Cell[], -1, 0];
  let [saved, isFormula] = ['', false];
  eachElement(xml, (tag, attributes, text, parent) => {
    if (tag === 'v' || isShownText(tag, parent)) saved += text;
    else if (tag === 'f') isFormula = true;
    else if (tag === 'c') {
      // Addresses are optional; without them, cells and rows follow one another.
      column = attributes.r ? columnOf(attributes.r) : column + 1;
      if (column < 0 || column >= MAX_COLUMNS) throw new Error('a cell lies outside its sheet');
      if (saved) cells[column] = cellOf(saved, attributes, shared);
      else if (isFormula && attributes.t !== 'str') cells[column] = UNSAVED;
      if (isFormula && shared.isStale && saved === '0') zeros.push([cells, column]);
      else hasResults ||= isFormula && saved !== '';
      [saved, isFormula] = ['', false];
    } else if (tag === 'row') {
      line = Number(attributes.r) || line + 1;
      if (cells.length > 0) rows.push({ cells, line });
      [cells, column] = [[], -1];
    }
  });
  if (!hasResults) for (const [row, at] of zeros) row[at] = UNSAVED;
  return rows;
}

function columnOf(address: string): number {
  let column = 0;
  for (let at = 0; address[at] >= 'A'; at++) column = 26 * column + parseInt(address[at], 36) - 9;
  return column - 1;
}

function cellOf(saved: string, { t: type = 'n', s: style }: Attributes, { strings, kinds, isFrom1904 }: Shared): Cell {
  if (type === 's') return strings[Number(saved)] ?? '';
  if (type === 'b') return String(isTrue(saved));
  const value = Number(saved);
  if (type !== 'n' || !Number.isFinite(value)) return unescaped(saved);
  const kind = kinds[Number(style ?? 0)];
  return kind ? serialAsText(value, kind, isFrom1904) : value;
}
