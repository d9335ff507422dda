import type { Change } from '../../../programs/codebase/codebase.js';
import { clip, el, type Content, type Markup } from '../../../report/parts/markup.js';
import { folded } from '../../../report/parts/page.js';
import { counted } from '../../../report/parts/words.js';
import { diffsOf, type FileDiff } from '../patch.js';
import { tallyOf } from '../tally.js';

/** How many lines of a diff are in sight, and how many there are with those behind a fold. */
export interface Room {
  open: number;
  most: number;
}

const LONGEST_LINE = 300;
/** However many files share the room, each that is shown gets so many lines, which hold a change and what precedes it. */
const FEWEST_LINES = 8;
const TAGS: Record<string, string> = { '+': 'ins', '-': 'del', '@': 'span.gap' };

/** A unified diff. The files share the room, so that a long one does not hide the others. */
export function diffOf(changes: Change[], room: Room): Content {
  const shown = diffsOf(changes.slice(0, Math.ceil(room.most / FEWEST_LINES)));
  const share = (lines: number): number => Math.max(FEWEST_LINES, Math.floor(lines / shown.length));
  const blocks = shown.map((diff) => blockOf(diff, share(room.open), share(room.most)));
  const inSight = Math.max(3, Math.ceil(room.open / FEWEST_LINES));
  return [
    blocks.slice(0, inSight),
    blocks.length > inSight && folded(counted(blocks.length - inSight, 'more file'), blocks.slice(inSight)),
    changes.length > shown.length &&
      el('p.note', `${counted(changes.length - shown.length, 'other file')} changed too.`),
  ];
}

function blockOf(diff: FileDiff, open: number, most: number): Markup {
  const lines = diff.hunks
    .flatMap((hunk) => [`@line ${hunk.newStart}`, ...hunk.lines])
    .filter((line) => line[0] !== '\\');
  const part = (from: number, to: number): Markup =>
    el(
      'pre.diff',
      lines
        .slice(from, to)
        .map((line) =>
          el(TAGS[line[0]] ?? 'span', clip(`${line[0]} ${line.slice(1).replace(/^\uFEFF|\r$/g, '')}`, LONGEST_LINE)),
        ),
      to === most && lines.length > most && el('span.gap', `… and ${counted(lines.length - most, 'more line')}`),
    );
  return el(
    'div.file',
    el('p', el('b', clip(diff.path, LONGEST_LINE)), ` ${tallyOf(diff)}`),
    part(0, open),
    Math.min(lines.length, most) > open && folded(counted(lines.length - open, 'more line'), part(open, most)),
  );
}
