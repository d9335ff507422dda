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

/** A name for every column, with none repeated. */
export function columnNames(header: Cell[]): string[] {
  const names = new Set<string>();
  header.forEach((cell, column) => {
    const given = tidy(cell) || `column ${column + 1}`;
    let name = given;
    for (let copy = 2; names.has(name); copy++) name = `${given} (${copy})`;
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
