// A change to a program's files, as a unified diff.
import { structuredPatch } from 'diff';
import type { Change } from '../../programs/codebase/codebase.js';
import type { FileChange } from './tally.js';

/** Comparing takes time in proportion to the square of this. A file that differs by more lines is replaced whole. */
const MOST_EDITS = 2000;
const NO_NEWLINE = '\\ No newline at end of file';

interface Hunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  /** Each begins with a space, a plus, a minus or a backslash. */
  lines: string[];
}

export interface FileDiff extends FileChange {
  hunks: Hunk[];
}

export function diffsOf(changes: Change[]): FileDiff[] {
  return changes.map(({ path, before, after = '' }) => {
    const options = { context: 3, maxEditLength: MOST_EDITS };
    const found = structuredPatch('', '', before ?? '', after, undefined, undefined, options);
    const hunks = found?.hunks ?? [replacement(before ?? '', after)];
    const count = (sign: string): number =>
      hunks.flatMap(({ lines }) => lines).filter((line) => line[0] === sign).length;
    return { path, isNew: before === undefined, added: count('+'), removed: count('-'), hunks };
  });
}

/** It has no header of git's, under which a path would count from the top of a repository and not from the folder. */
export function patchOf(diffs: FileDiff[]): string {
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  const hunkText = ({ oldStart, oldLines, newStart, newLines, lines }: Hunk): string =>
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join('\n')}\n`;
  // The tab ends a name that has spaces.
  const fileText = ({ path, isNew, hunks }: FileDiff): string =>
    `--- ${isNew ? '/dev/null' : `a/${path}\t`}\n+++ b/${path}\t\n${hunks.map(hunkText).join('')}`;
  return diffs.map(fileText).join('');
}

function replacement(before: string, after: string): Hunk {
  const [old, fresh] = [before, after].map((text) => (text ? text.replace(/\n$/, '').split('\n') : []));
  const signed = (sign: string, lines: string[], text: string): string[] => [
    ...lines.map((line) => sign + line),
    ...(text && !text.endsWith('\n') ? [NO_NEWLINE] : []),
  ];
  const lines = [...signed('-', old, before), ...signed('+', fresh, after)];
  return { oldStart: 1, oldLines: old.length, newStart: 1, newLines: fresh.length, lines };
}
