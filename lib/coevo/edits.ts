// Search-and-replace edits, with which a model changes long code without writing all of it again.
import type { Parsed } from './problem.js';
import { clipped } from './writer.js';

export const EDIT_FORM =
  '<<<<<<< SEARCH\nlines copied exactly, which occur only once\n=======\nthe lines that replace them\n>>>>>>> REPLACE';

const START = /^[ \t]*<{5,} ?SEARCH\b/gm;
const EDIT = /^[ \t]*<{5,} ?SEARCH[ \t]*\n([^]*?)^[ \t]*={5,}[ \t]*\n([^]*?)^[ \t]*>{5,} ?REPLACE\b/gm;

/** Where a reply's first edit begins, or -1. */
export function firstEditAt(reply: string): number {
  return reply.search(START);
}

/** Applies all of a reply's edits in order, or none. */
export function applyEdits(code: string, reply: string): Parsed<string> {
  const edits = [...reply.replaceAll('\r\n', '\n').matchAll(EDIT)];
  if (edits.length !== reply.match(START)?.length) {
    return { ok: false, reason: `An edit is incomplete. Each has this form:\n${EDIT_FORM}` };
  }
  let edited = code.endsWith('\n') ? code : `${code}\n`;
  for (const [, search, replacement] of edits) {
    const places = placesOf(search, edited);
    if (places.length !== 1) {
      const fault = places.length === 0 ? 'is not in the code' : `occurs ${places.length} times. Give more lines`;
      return { ok: false, reason: `This SEARCH text ${fault}:\n${clipped(search, 500)}` };
    }
    const [{ 0: found, index }] = places;
    const text = found.endsWith('\n') ? replacement : replacement.trim();
    edited = edited.slice(0, index) + text + edited.slice(index + found.length);
  }
  return { ok: true, solution: edited };
}

/** As whole lines, whatever spaces end them. Failing that, as a part of a line, which forgives a lost indent. */
function placesOf(search: string, code: string): RegExpExecArray[] {
  if (!search.trim()) return [];
  const lines = search
    .slice(0, -1)
    .split('\n')
    .map((line) => `${escaped(line.trimEnd())}[ \\t]*\\n`);
  const whole = [...code.matchAll(new RegExp(`^${lines.join('')}`, 'gm'))];
  // "x = 1" is no part of "max = 10".
  const part = `(?<![\\w.])${escaped(search.trim())}(?![\\w.])`;
  return whole.length > 0 ? whole : [...code.matchAll(new RegExp(part, 'g'))];
}

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
