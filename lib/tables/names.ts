import type { Cell } from './grid.js';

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
  const shown = names.slice(0, 30).map(brief).join(', ');
  return names.length > 30 ? `${shown} and ${names.length - 30} more` : shown;
}

export function brief(cell: Cell): string {
  const text = tidy(cell);
  return text.length > 60 ? `${text.slice(0, 60)}…` : text;
}
