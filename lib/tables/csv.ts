import { escapeControls } from '../control-characters.js';

export type CsvValue = string | number | boolean | null | undefined;

/** Rows as CSV. A number that is not finite becomes an empty cell. */
export function toCsv(rows: Iterable<CsvValue[]>): string {
  return Array.from(rows, (row) => `${row.map(field).join(',') || '""'}\n`).join('');
}

function field(value: CsvValue): string {
  if (typeof value === 'number') return Number.isFinite(value) ? String(value) : '';
  // A spreadsheet runs text that starts like a formula, and in many countries it also starts a cell at a semicolon.
  const text = escapeControls(String(value ?? ''))
    .replace(/^(?=[\t\r]|\s*[=+\-@＝＋－＠])/, "'")
    .replace(/;(?="*[=+\-@])/g, ";'");
  return /[",;\t\r\n]|^ | $/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
