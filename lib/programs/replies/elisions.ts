// "The rest is unchanged." Taken as written, such a line would delete the code that it stands for.
import type { Parsed } from '../../coevo/problem.js';
import { clipped } from '../../strings.js';
import { failure, type Failure } from '../measurement.js';
import { isBlank, widthOf } from './indents.js';
import { MAX_QUOTED_LINE } from './syntax.js';

/** A longer comment explains something. */
const LONGEST = 140;
/** Each searches the old code, so their number is bounded. */
const MAX_ELISIONS = 100;
/** Dots alone, or before a comment or words in brackets. Before code, they spread a value or go on with a doctest. */
const DOTS = /^(?:\.\.\.|…)(?:[ .…]*$|[,;)\]}]+$|[,;]? *(?:\/[/*]|--)| \([a-z][\w ,]+\)[ .…]*$| [\w ,]+(?:\.\.\.|…)$)/i;
const NOTE = /^(?:(?:pass|\.\.\.|…);? *)?(?:#+|\/\/+|\{?\/\*+|--|%|;+|<!--|"""|[[(<](?=[^,=]*[\])>]$))(.*)$/;
const CODE =
  '(?:code|file|functions?|class(?:es)?|methods?|program|script|imports|helpers|implementation|logic|body|definitions|sections?)';
const STAYS = String.raw`\b(?:unchanged|same|identical|as (?:before|above|is|it)|omitted|here|follows|continues)\b`;
const SAYS = new RegExp(
  [
    String.raw`^(?:\.\.\.|…)(?! ?(?:and|but|or|then)\b(?! (?:so on|the rest)))`,
    String.raw`\b(?:rest|remainder) of (?:the |your |this )?(?:\w+ )?${CODE}\b(?:\W*$|.*${STAYS})`,
    String.raw`^(?:(?:keep|the|your|all|insert) )*(?:existing|previous|original|other|remaining|unchanged) (?:\w+ )?${CODE}(?: (?:here|goes here|above|below))?(?: ?\.\.\.|…|\.)?$`,
    String.raw`\b(?:${CODE}|rest|else|others|above|below)\W+(?:(?:is|are|stays?|remains?) )?(?:unchanged|the same|as before|as is|omitted)\b`,
    String.raw`^(?:unchanged|no changes?(?: here| needed)?|omitted|(?:same )?as (?:before|above|(?:in )?the (?:parent|original)))\W*$`,
    String.raw`\bomitted for brevity|(?:unchanged|as before)\W*(?:\.\.\.|…)`,
  ].join('|'),
  'i',
);
const HINTS = /\b(?:unchanged|as before|as above|the same|as is|as (?:it|they) (?:is|was|are|were))\W*$/i;

/** Whether the line stands for code that was left out. */
export function isElision(line: string): boolean {
  const text = line.trim();
  if (text.length > LONGEST) return false;
  const note = noteOn(text);
  if (note === undefined) return DOTS.test(text) || (/^(\.\.\.|…) /.test(text) && SAYS.test(text.replace(/^\W+/, '')));
  return SAYS.test(note) || (/^(pass|\.\.\.|…)/.test(text) && HINTS.test(note));
}

/** Such as "# setup unchanged". It may also be a plain comment, so only the code around it can tell. */
export function mayBeElision(line: string): boolean {
  return isElision(line) || (line.trim().length <= LONGEST && HINTS.test(noteOn(line.trim()) ?? ''));
}

/** Whether the line is a whole definition with its body left out, such as "def f(x): ..." or "int f() { ... }". */
export function isStub(line: string): boolean {
  const body =
    line.length > MAX_QUOTED_LINE ? undefined : /(?:\)[^()]*:|\{|=) *[[({]?([^:{=]+?)[\])}]?;?$/.exec(line.trim())?.[1];
  return body !== undefined && isElision(body.replace(/^\.\.\.[\])}]/, '...'));
}

function noteOn(text: string): string | undefined {
  return NOTE.exec(text)?.[1].replace(/^[\s([]+|[\s)\]*/}"]+$|-->$|>$/g, '');
}

export function leftOut(line: string): Failure {
  const quoted = clipped(line.trim(), MAX_QUOTED_LINE);
  return failure(
    'unreadable',
    `This line leaves code out, and it is not clear which. Write that code in full:\n${quoted}`,
  );
}

/** Puts the old lines in place of each elision, where the lines on both sides of it show which they are. */
export function expanded(lines: string[], old: string[]): Parsed<string[]> {
  const keys = old.map((line) => line.trimEnd());
  const own = new Set(keys);
  const isGap = lines.map((line) => !own.has(line.trimEnd()) && mayBeElision(line));
  const solid = [...lines.keys()].filter((at) => !isGap[at] && !isBlank(lines[at]));
  const gaps = [...lines.keys()].filter((at) => isGap[at]);
  if (gaps.length > MAX_ELISIONS) return leftOut(lines[gaps[0]]);
  const oldSolid = [...keys.keys()].filter((at) => keys[at]);

  /** The one place, from `least` on, where the old code has these lines. More of them are compared while there are several. */
  const placesOf = (start: number, step: number, least: number): number[] => {
    const isSame = (place: number, far: number): boolean =>
      keys[oldSolid[place + step * far]] === lines[solid[start + step * far]]?.trimEnd();
    let places = [...oldSolid.keys()].filter((place) => oldSolid[place] >= least && isSame(place, 0));
    for (let far = 1; far < 3 && places.length > 1; far++) {
      const nearer = places.filter((place) => isSame(place, far));
      if (nearer.length > 0) places = nearer;
    }
    return places.map((place) => oldSolid[place]);
  };

  const result = lines.map((line) => [line]);
  let cursor = 0;
  for (const gap of gaps) {
    const found = solid.findIndex((at) => at > gap);
    const next = found < 0 ? solid.length : found;
    const before = next === 0 ? [-1] : placesOf(next - 1, -1, cursor);
    const from = before[0] + 1;
    const depth = widthOf(lines[gap]);
    // An elision that ends a block stands for the rest of that block.
    const endsBlock = found >= 0 && widthOf(lines[solid[next]]) < depth;
    const blockEnd = oldSolid.find((at) => at >= from && widthOf(old[at]) < depth) ?? old.length;
    const after = found < 0 ? [(oldSolid.at(-1) ?? -1) + 1] : endsBlock ? [blockEnd] : placesOf(next, 1, from);
    if (before.length === 1 && after.length === 1) {
      const stretch = old.slice(from, after[0]);
      if (isElision(lines[gap]) || !stretch.every(isBlank)) result[gap] = stretch;
      // Two elisions in a row stand for one stretch.
      if (isGap[gap - 1]) result[gap] = [];
      cursor = from - 1;
    } else if (
      isElision(lines[gap]) ||
      (lines.length < old.length && /^\W*(\(.*\)|(\S+ ){0,3}(unchanged|as before))\W*$/i.test(lines[gap]))
    ) {
      return leftOut(lines[gap]);
    }
  }
  return { ok: true, solution: result.flat() };
}
