// A file that holds a model's text must not steer the terminal on which it is printed.

/** All but tabs and line ends. */
const CONTROL = /\r(?!\n)|[^\P{Cc}\t\n\r]/gu;

const hexOf = (character: string): string => character.charCodeAt(0).toString(16).padStart(2, '0');

/** Writes ESC as `\x1b`, as most languages do in a string. Those that `trusted` holds too are left as they are. */
export function escapeControls(text: string, trusted = ''): string {
  const kept = new Set(trusted.match(CONTROL));
  return text.replace(CONTROL, (character) => (kept.has(character) ? character : `\\x${hexOf(character)}`));
}

/** JSON's own escapes leave out DEL and the 8-bit controls, which terminals obey too. */
export function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(CONTROL, (character) => `\\u00${hexOf(character)}`);
}
