// Search-and-replace edits, with which a model changes long code without writing all of it again.
import { clipped } from '../../strings.js';
import { occurrences } from './occurrences.js';
import type { Parsed } from '../problem.js';

export const EDIT_FORM =
  '<<<<<<< SEARCH\nlines copied exactly, which occur only once\n=======\nthe lines that replace them\n>>>>>>> REPLACE';

const START = /^[ \t]*<{5,} ?SEARCH\b/gm;
/** The lines that begin an edit, divide it and end it. */
const MARKS = [/^[ \t]*<{5,} ?SEARCH[ \t]*$/, /^[ \t]*={5,}[ \t]*$/, /^[ \t]*>{5,} ?REPLACE\b/];
/** Each edit searches the whole code, so their number is bounded. */
const MAX_EDITS = 100;
/** The characters of a failed edit that are quoted back, which is enough for the model to know which. */
const MAX_QUOTED = 500;

type Edit = [search: string, replacement: string];
type Place = [from: number, to: number];

/** Where a reply's first edit begins, or -1. */
export function firstEditAt(reply: string): number {
  return reply.search(START);
}

/** Applies all of a reply's edits in order, or none. */
export function applyEdits(code: string, reply: string): Parsed<string> {
  const edits = editsIn(reply);
  if (edits.length !== reply.match(START)?.length) {
    return { ok: false, reason: `An edit is incomplete. Each has this form:\n${EDIT_FORM}` };
  }
  if (edits.length > MAX_EDITS) return { ok: false, reason: `Give at most ${MAX_EDITS} edits, or the whole code.` };
  let edited = code.endsWith('\n') ? code : `${code}\n`;
  for (const [search, replacement] of edits) {
    const places = placesOf(search, edited);
    if (places.length !== 1) {
      const fault = places.length === 0 ? 'is not in the code' : `occurs ${places.length} times. Give more lines`;
      return { ok: false, reason: `This SEARCH text ${fault}:\n${clipped(search, MAX_QUOTED)}` };
    }
    const [[from, to]] = places;
    edited = edited.slice(0, from) + (edited[to - 1] === '\n' ? replacement : replacement.trim()) + edited.slice(to);
  }
  return { ok: true, solution: edited };
}

function editsIn(reply: string): Edit[] {
  const edits: Edit[] = [];
  let parts: string[] = [];
  for (const line of reply.split(/\r?\n/)) {
    if (!MARKS[parts.length].test(line)) {
      if (parts.length > 0) parts[parts.length - 1] += `${line}\n`;
    } else if (parts.length < 2) {
      parts.push('');
    } else {
      edits.push(parts as Edit);
      parts = [];
    }
  }
  return edits;
}

/** As whole lines, whatever spaces end them. Failing that, as a part of a line, which forgives a lost indent. */
function placesOf(search: string, code: string): Place[] {
  const part = search.trim();
  if (!part) return [];
  const [wanted, lines] = [search, code].map((text) => text.split('\n').slice(0, -1));
  const starts = [0];
  for (const line of lines) starts.push(starts.at(-1)! + line.length + 1);
  const trimmed = (all: string[]): string[] => all.map((line) => line.trimEnd());
  const whole = occurrences(trimmed(wanted), trimmed(lines));
  if (whole.length > 0) return whole.map((line) => [starts[line], starts[line + wanted.length]]);
  // "x = 1" is no part of "max = 10".
  const isEdge = (at: number): boolean => !/[\w.]/.test(code.charAt(at));
  return occurrences(part, code)
    .filter((at) => isEdge(at - 1) && isEdge(at + part.length))
    .map((at) => [at, at + part.length]);
}
