// Applies edits to a file. Every form in which a model writes one comes to this: lines to find, and lines for their place.
import { distance } from 'fastest-levenshtein';
import { fenced } from '../../chat/fences.js';
import type { Parsed } from '../../coevo/problem.js';
import { clipped } from '../../strings.js';
import { failure } from '../measurement.js';
import { indentOf, isBlank, reindented, squeezed, type Indenting } from './indents.js';
import { occurrences } from './occurrences.js';

/** The characters of a failed edit that are quoted back, which is enough for the model to know which. */
const MAX_QUOTED = 500;
/** The characters of the real code that are shown beside it. */
const MAX_NEAREST = 2000;
/** The characters of a line that decide how near it is to another. */
const MAX_COMPARED = 120;

export interface Change {
  search: string[];
  replacement: string[];
}

export interface Edit {
  /** What it may mean. The changes of one tier are equally likely, and a later tier is tried if none of them is found. */
  tiers: Change[][];
  /** What a diff says of the place: the index of its first line, and the text of a line at or above it. */
  hunk?: { line?: number; heading?: string };
}

/** Lines `from` up to `to` give way to `lines`. */
interface Splice {
  from: number;
  to: number;
  lines: string[];
}

/** `forced` aligns even a replacement whose search text was found as written. */
type Manner = Indenting | 'forced';

/**
 * Applies all edits or none. Each builds on those before it. Failing that, all were written for the code as it was, and
 * two that change the same lines are a draft and its correction, which gives two results.
 */
export function applyEdits(code: string, edits: Edit[], manner: Manner = 'shift'): Parsed<string[]> {
  const lines = code.replace(/\n$/, '').split('\n');
  const textOf = (edited: string[]): string => `${edited.join('\n')}\n`;
  const distinct = [...new Map(edits.map((edit) => [JSON.stringify(edit), edit])).values()];
  const searches = distinct.map(({ tiers, hunk }) => JSON.stringify([tiers[0][0].search, hunk]));

  const chained = inTurn(lines, distinct, manner);
  const results = chained.ok ? [textOf(chained.solution)] : [];
  if (chained.ok && new Set(searches).size === searches.length) return { ok: true, solution: results };

  const splices: (Splice & { search: string })[] = [];
  for (const [index, edit] of distinct.entries()) {
    const splice = spliceOf(edit, lines, manner);
    if (splice.ok) splices.push({ ...narrowed(splice.solution, lines), search: searches[index] });
    else return chained.ok ? { ok: true, solution: results } : chained;
  }
  const apart = [splices.toReversed(), splices].map((order) => {
    const kept: typeof splices = [];
    for (const next of order) {
      if (!kept.some(({ from, to, search }) => search === next.search || (from < next.to && next.from < to))) {
        kept.push(next);
      }
    }
    const lastFirst = splices.filter((splice) => kept.includes(splice)).reverse();
    return textOf(lastFirst.sort((a, b) => b.from - a.from || b.to - a.to).reduce(spliced, lines));
  });
  return { ok: true, solution: [...new Set([...apart, ...results])] };
}

export function isFound(search: string[], code: string): boolean {
  return placesOf(search, code.split('\n'), true).length === 1;
}

function inTurn(start: string[], edits: Edit[], manner: Manner): Parsed<string[]> {
  let [lines, after] = [start, 0];
  for (const edit of edits) {
    const splice = spliceOf(edit, lines, manner, after, lines.length - start.length);
    if (!splice.ok) return splice;
    lines = spliced(lines, splice.solution);
    after = splice.solution.from + splice.solution.lines.length;
  }
  return { ok: true, solution: lines };
}

function spliced(lines: string[], splice: Splice): string[] {
  return lines.slice(0, splice.from).concat(splice.lines, lines.slice(splice.to));
}

/** Without the lines at its ends that it leaves as they are. */
function narrowed({ from, to, lines }: Splice, code: string[]): Splice {
  let [first, last] = [0, lines.length];
  while (from < to && first < last && code[from] === lines[first]) [from, first] = [from + 1, first + 1];
  while (from < to && first < last && code[to - 1] === lines[last - 1]) [to, last] = [to - 1, last - 1];
  return { from, to, lines: lines.slice(first, last) };
}

/** `after` is where the edit before ended, and `grown` is how many lines the earlier edits added. */
function spliceOf({ tiers, hunk }: Edit, lines: string[], manner: Manner, after = 0, grown = 0): Parsed<Splice> {
  const [[likeliest]] = tiers;
  const stated = hunk?.line === undefined ? undefined : hunk.line + grown;
  const heading = hunk?.heading ? lines.findIndex((line) => squeezed(line).startsWith(squeezed(hunk.heading!))) : -1;
  if (likeliest.search.every(isBlank)) {
    const at = stated ?? (heading < 0 ? undefined : heading + 1);
    if (at === undefined) return failure('unreadable', 'An edit names no lines of the code, so it has no place.');
    return { ok: true, solution: { from: at, to: at, lines: likeliest.replacement } };
  }

  const fault = (words: string, more = ''): Parsed<Splice> => {
    const quoted = clipped(likeliest.search.join('\n'), MAX_QUOTED);
    return failure('unreadable', `${hunk ? "This hunk's old text" : 'This SEARCH text'} ${words}:\n${quoted}${more}`);
  };

  const attempts = tiers.flatMap((tier) =>
    [false, true].flatMap((isLoose) => tier.map((one) => ({ ...one, isLoose }))),
  );
  for (const { search, replacement, isLoose } of attempts) {
    let places = placesOf(search, lines, isLoose);
    if (hunk) places = likeliestOf(places, heading, stated, after);
    if (places.length > 1) return fault(`occurs ${places.length} times. Give more lines`);
    if (places.length === 0) continue;
    const [[from, to]] = places;
    if (!isLoose && manner !== 'forced') return { ok: true, solution: { from, to, lines: replacement } };
    const [wanted, found] = [search, lines.slice(from, to)].map((some) => some.filter((line) => !isBlank(line)));
    const hasTabs = [...found, ...lines].find(indentOf)?.[0] === '\t';
    const placed = reindented(replacement, wanted, found, manner === 'forced' ? 'align' : manner, hasTabs);
    return { ok: true, solution: { from, to, lines: placed } };
  }

  const parts = hunk ? [] : withinLines(likeliest, lines);
  if (parts.length > 1) return fault(`occurs ${parts.length} times. Give more lines`);
  if (parts.length === 1) return { ok: true, solution: parts[0]() };
  const nearest = clipped(nearestTo(likeliest.search, lines), MAX_NEAREST);
  return fault('is not in the code', `\nThe nearest lines of the code are:\n${fenced(nearest, '')}`);
}

type Place = [from: number, to: number];

/** As whole lines, whatever spaces end them. A loose search passes over all spaces and blank lines. */
function placesOf(search: string[], lines: string[], isLoose: boolean): Place[] {
  const keyOf = isLoose ? squeezed : (line: string): string => line.trimEnd();
  const wanted = search.map(keyOf).filter((key) => key || !isLoose);
  const keys = lines.map(keyOf);
  const indices = [...keys.keys()].filter((index) => keys[index] || !isLoose);
  if (!wanted.some(Boolean)) return [];
  const places = occurrences(
    wanted,
    indices.map((index) => keys[index]),
  );
  return places.map((at) => [indices[at], indices[at + wanted.length - 1] + 1]);
}

/** Models miscount, so a line number decides only if it is exact. */
function likeliestOf(places: Place[], heading: number, stated: number | undefined, after: number): Place[] {
  const narrowings = [
    heading < 0 ? [] : places.filter(([, to]) => to > heading).slice(0, 1),
    places.filter(([from]) => from === stated),
    places.filter(([from]) => from >= after),
  ];
  return narrowings.find(({ length }) => length === 1) ?? places;
}

/** The splices for a search text that begins or ends inside a line. Each is made only when it is wanted. */
function withinLines({ search, replacement }: Change, lines: string[]): (() => Splice)[] {
  const [part, code] = [search.join('\n').trim(), lines.join('\n')];
  // "x = 1" is no part of "max = 10".
  const isEdge = (at: number, own: string): boolean => !/[\w.]/.test(code.charAt(at)) || !/\w/.test(own);
  return occurrences(part, code)
    .filter((at) => isEdge(at - 1, part[0]) && isEdge(at + part.length, part.at(-1)!))
    .map((at) => () => {
      const before = code.slice(0, at).split('\n');
      const [from, start] = [before.length - 1, before.at(-1)!];
      const rest = code.slice(at + part.length).split('\n', 1)[0];
      const lost = part.includes('\n') ? '' : indentOf(start).slice(indentOf(search[0]).length);
      const text = start + replacement.join(`\n${lost}`).trim() + rest;
      return { from, to: from + part.split('\n').length, lines: text.split('\n') };
    });
}

/** The stretch of the code in which most of these lines have their place, or else around the likest line. */
function nearestTo(search: string[], lines: string[]): string {
  const keys = lines.map(squeezed);
  const places = new Map(keys.map((key, index) => [key, index]));
  const votes = new Map<number, number>();
  for (const [index, key] of search.map(squeezed).entries()) {
    const at = places.get(key);
    if (at !== undefined && /\w/.test(key)) votes.set(at - index, (votes.get(at - index) ?? 0) + key.length);
  }
  if (votes.size === 0) {
    const first = search.findIndex((line) => !isBlank(line));
    const wanted = squeezed(search[first]).slice(0, MAX_COMPARED);
    keys.forEach((key, at) => key && votes.set(at - first, -distance(wanted, key.slice(0, MAX_COMPARED))));
  }
  const [[from] = [0]] = [...votes].sort((a, b) => b[1] - a[1]);
  return lines.slice(Math.max(0, from - 1), Math.max(0, from) + search.length + 1).join('\n');
}
