// What the user is told of the files that a task's copy lacks.
import { posix } from 'node:path';
import { listed } from '../../report/parts/words.js';
import { isAmong } from '../codebase/paths.js';
import type { Copy } from '../snapshot.js';

/** So many names of files fit in a one-line note. */
export const LISTED = 8;

export function notesOn({ files, leftOut, ignored, submodules }: Copy): string[] {
  const absent = submodules.filter((submodule) => !files.some(({ path }) => isAmong([submodule], path)));
  return [
    leftOut.length > 0 && `Left out of the task's copy: ${listed(leftOut, LISTED)}.`,
    ignored.length > 0 && `Left out because git ignores them: ${listed(ignored, LISTED)}.`,
    absent.length > 0 &&
      `Left out as empty submodules, which "git submodule update --init" fills: ${listed(absent, LISTED)}.`,
  ].filter((note) => note !== false);
}

/** The way out, for an error that the lack of a file may have caused. Those that the error names are the likely ones. */
export function adviceOn(copy: Copy, error: string): string {
  const words = new Set(
    error.split(/[\s'"`/\\:,;()<>]+/).flatMap((word) => [word, `${word}.py`, word.replace(/\.$/, '')]),
  );
  const lacking = [...copy.ignored, ...copy.leftOut];
  const named = lacking.filter((path) => words.has(posix.basename(path)));
  return [
    ...notesOn(copy),
    named.length > 0 && `The error names ${listed(named, LISTED)}, which the copy lacks.`,
    lacking.length > 0 &&
      `To copy ${named.length > 0 ? 'it' : 'one'}, give --include ${named[0] ?? 'PATH'}, or list it under include in skerry.yaml.`,
  ]
    .filter(Boolean)
    .join(' ');
}
