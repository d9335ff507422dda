/**
 * The sheets of an xlsx file. `read-excel-file` takes time in the square of a sheet's rows, and overflows its stack
 * well before a million. So a long sheet is handed to it as several short ones, which are joined again.
 */
import { posix } from 'node:path';
import { unzipSync, zipSync } from 'fflate';
import readExcelFile from 'read-excel-file/node';

export interface Worksheet {
  name: string;
  /** Row 1 is at index 0. An empty row may be a hole. */
  rows: (unknown[] | undefined)[];
}

const PIECE_BYTES = 2e6;
const MAX_UNPACKED_BYTES = 1e9;
const WORKBOOK = 'xl/workbook.xml';
const LINKS = 'xl/_rels/workbook.xml.rels';
/** Ends the name of a piece, with the number of rows above it. No sheet's own name has a colon. */
const PIECE = /:(\d+)$/;

export async function readWorkbook(bytes: Buffer): Promise<Worksheet[]> {
  let unpacked = 0;
  const files = unzipSync(bytes, {
    filter({ name, originalSize }) {
      if (!/\.(xml|rels)$/.test(name)) return false;
      if ((unpacked += originalSize) > MAX_UNPACKED_BYTES) throw new Error('it unpacks to over 1 GB');
      return true;
    },
  });
  for (const path of Object.keys(files)) {
    if (path.startsWith('xl/worksheets/') && files[path].length > PIECE_BYTES) cutUp(files, path);
  }

  const sheets: Worksheet[] = [];
  for (const { sheet, data } of await readExcelFile(bufferOf(zipSync(files, { level: 0 })), { trim: false })) {
    const name = sheet.replace(PIECE, '');
    if (sheets.at(-1)?.name !== name) sheets.push({ name, rows: [] });
    const { rows } = sheets.at(-1)!;
    const above = Number(PIECE.exec(sheet)?.[1] ?? 0);
    data.forEach((row, index) => (rows[above + index] = row));
  }
  return sheets;
}

/** Replaces a sheet by its pieces: the file, its link, and its entry in the workbook's list. */
function cutUp(files: Record<string, Uint8Array>, path: string): void {
  const [links, list] = [LINKS, WORKBOOK].map((name) => bufferOf(files[name]).toString());
  const file = posix.basename(path);
  const link = links.match(/<[^>]+>/g)?.find((tag) => tag.includes(`/${file}"`));
  const id = link?.match(/\sId="([^"]+)"/)?.[1];
  const entry = list.match(/<(\w+:)?sheet\s(?:"[^"]*"|[^">])*\/>/g)?.find((tag) => tag.includes(`:id="${id}"`));
  if (!link || !entry) return;

  let [newLinks, newEntries] = ['', ''];
  for (const { above, xml } of piecesOf(bufferOf(files[path]))) {
    files[posix.join(posix.dirname(path), `${above}-${file}`)] = xml;
    newLinks += link.replace(`"${id}"`, `"${id}-${above}"`).replace(`/${file}"`, `/${above}-${file}"`);
    newEntries += entry.replace(`:id="${id}"`, `:id="${id}-${above}"`).replace(/(\sname="[^"]*)/, `$1:${above}`);
  }
  if (!newEntries) return;
  delete files[path];
  files[LINKS] = Buffer.from(links.replace(link, () => newLinks));
  files[WORKBOOK] = Buffer.from(list.replace(entry, () => newEntries));
}

/** Runs of whole rows, each numbered from 1. Latin-1 carries the bytes through unchanged. */
function* piecesOf(sheet: Buffer): Generator<{ above: number; xml: Buffer }> {
  const opening = /^.*?<(\w+:|)sheetData>/s.exec(sheet.toString('latin1', 0, PIECE_BYTES));
  if (!opening) return;
  const [head, prefix] = opening;
  const rowEnd = `</${prefix}row>`;
  const end = sheet.lastIndexOf(`</${prefix}sheetData>`);
  for (let from = head.length, above = 0; from < end;) {
    const cut = sheet.indexOf(rowEnd, from + PIECE_BYTES);
    const to = cut < 0 ? end : cut + rowEnd.length;
    const text = sheet.toString('latin1', from, to);
    const address = /(<(?:\w+:)?(?:row|c)\s(?:[^>]*?\s)?r="[A-Z]*)(\d+)/g;
    let last = 0;
    const rows = text.replace(address, (_, start, row) => start + (last = Number(row) - above));
    yield { above, xml: Buffer.from(`${head}${rows}</${prefix}sheetData></${prefix}worksheet>`, 'latin1') };
    // Addresses are optional; without them, rows follow one another.
    above += last || text.split(rowEnd).length - 1;
    from = to;
  }
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}
