import { structuredPatch } from 'diff';
import { clip, el, type Content } from '../../../report/parts/markup.js';
import { note } from '../../../report/parts/page.js';
import { counted } from '../../../report/parts/words.js';

/** Comparing takes time in proportion to the square of this. */
const MOST_EDITS = 2000;
const LONGEST_LINE = 300;
const TAGS: Record<string, string> = { '+': 'ins', '-': 'del', '@': 'span.gap' };

/** The first `most` lines of a unified diff. */
export function diffOf(from: string, to: string, most: number): Content {
  const options = { context: 3, stripTrailingCr: true, maxEditLength: MOST_EDITS };
  const hunks = structuredPatch('', '', from, to, undefined, undefined, options)?.hunks;
  if (!hunks) return note('Too many lines differ to be shown. “skerry export” writes the program.');
  const lines = hunks
    .flatMap((hunk) => [`@line ${hunk.newStart}`, ...hunk.lines])
    .filter((line) => !line.startsWith('\\'));
  const shown = lines
    .slice(0, most)
    .map((line) => el(TAGS[line[0]] ?? 'span', clip(`${line[0]} ${line.slice(1)}`, LONGEST_LINE)));
  const rest = lines.length - shown.length;
  return lines.length > 0 && el('pre.diff', shown, rest > 0 && el('span.gap', `… and ${counted(rest, 'more line')}`));
}
