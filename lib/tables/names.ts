import { clipped } from '../strings.js';
import type { Cell } from './grid.js';

/** A message lists at most so many names, and quotes so many characters of a cell, to stay readable. */
const MAX_LISTED = 30;
const MAX_QUOTED = 60;

/** A name as it is shown, on one line and with accents composed. */
export function tidy(cell: Cell | undefined): string {
  return String(cell ?? '')
    .normalize('NFC')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
}

/** Equal for names that differ only in case, spacing or character width. */
export function folded(cell: Cell | undefined): string {
  return tidy(cell).normalize('NFKC').replaceAll(' ', '').toLowerCase();
}

export const withoutUnit = (header: string): string =>
  header.replace(/(?<=\S)\s*(\([^()]*\)|（[^（）]*）|\[[^[\]]*\])\s*$/, '').trim();

/** A name for every column, with none repeated. */
export function columnNames(header: Cell[]): string[] {
  const names = new Set<string>();
  const copies = new Map<string, number>();
  header.forEach((cell, column) => {
    const given = tidy(cell) || `column ${column + 1}`;
    let name = given;
    while (names.has(name)) name = `${given} (${copies.set(given, (copies.get(given) ?? 1) + 1).get(given)})`;
    names.add(name);
  });
  return [...names];
}

/** Names for a message, cut short if there are many. */
export function listed(names: string[]): string {
  const shown = names.slice(0, MAX_LISTED).map(brief).join(', ');
  return names.length > MAX_LISTED ? `${shown} and ${names.length - MAX_LISTED} more` : shown;
}

export function brief(cell: Cell): string {
  return clipped(tidy(cell), MAX_QUOTED);
}
