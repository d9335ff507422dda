// Which file each piece of a reply is meant for.
import { extname, posix } from 'node:path';
import type { Parsed } from '../../coevo/problem.js';
import { clipped } from '../../strings.js';
import type { Codebase } from '../codebase/codebase.js';
import { failure } from '../measurement.js';
import { squeezed } from './indents.js';
import { definitionsIn, outline } from './outline.js';
import type { Piece } from './pieces.js';
import { wordsIn } from './scan.js';
import { familyOf, MAX_QUOTED_LINE } from './syntax.js';

/** `files` are the parent's, with plain line ends. */
export function byFile(pieces: Piece[], files: Map<string, string>, codebase: Codebase): Parsed<Map<string, Piece[]>> {
  const paths = [...files.keys()];
  const known = new Map<string, { lines: Set<string>; names: Set<string> }>();
  const contentOf = (text: string, path: string): { lines: Set<string>; names: Set<string> } => ({
    lines: new Set(text.split('\n').map(squeezed).filter(Boolean)),
    names: new Set(familyOf(path) === 'text' ? [] : definitionsIn(outline(text, familyOf(path)), familyOf(path))),
  });
  const fileAt = (path: string): ReturnType<typeof contentOf> =>
    known.get(path) ?? known.set(path, contentOf(files.get(path) ?? '', path)).get(path)!;

  /** The files that hold the most of an edit's lines, or of the names that a block defines. */
  const likeliest = (piece: Piece): string[] => {
    const own = new Map<string, Set<string>>();
    const scores = paths.map((path) => {
      if ('edit' in piece)
        return piece.edit.tiers[0][0].search.filter((line) => fileAt(path).lines.has(squeezed(line))).length;
      const family = familyOf(path);
      if (!own.has(family)) own.set(family, contentOf('code' in piece ? piece.code : '', path).names);
      return [...own.get(family)!].filter((name) => fileAt(path).names.has(name)).length;
    });
    const best = Math.max(...scores);
    return paths.filter((_, index) => best > 0 && scores[index] === best);
  };

  /** Diffs put "a/" before a path, and models give more of one, or less. */
  const resolved = (written: string): string | undefined => {
    const path = posix.normalize(written.replaceAll('\\', '/').replace(/^["`]|["`]$/g, ''));
    const bare = path.replace(/^[ab]\//, '');
    if (files.has(path) || files.has(bare)) return files.has(path) ? path : bare;
    const ends = paths.filter((own) => own.endsWith(`/${bare}`) || (path.startsWith('/') && path.endsWith(`/${own}`)));
    if (ends.length === 1) return ends[0];
    return codebase.mayWrite(bare) ? bare : codebase.mayWrite(path) ? path : undefined;
  };

  const groups = new Map<string, Piece[]>();
  let last: string | undefined;
  for (const piece of pieces) {
    // A name with spaces or without an extension does not look like a path, so it must be given as it was shown.
    const shown = paths.find((own) => piece.lead?.trim() === `File: ${own}`);
    let path = shown ?? (piece.path === undefined ? undefined : resolved(piece.path));
    if (piece.path !== undefined && path === undefined) {
      // A model may have its own name for the one file that it was shown.
      const isAlike =
        fileAt(paths[0]).names.size === 0 && pieces.length === 1 && extname(piece.path) === extname(paths[0]);
      if (!codebase.isSingle || !(isAlike || likeliest(piece).length > 0)) {
        const name = clipped(piece.path.replace(/^[ab]\//, ''), MAX_QUOTED_LINE);
        return failure('region', `${name} is not among the files that may be changed or made.`);
      }
    }
    if (codebase.isSingle) [path] = paths;
    if (path === undefined) {
      const words = wordsIn(piece.lead ?? '').filter((word) => extname(word));
      const mentioned = [...new Set(words.flatMap((word) => resolved(word) ?? []))];
      const holders = likeliest(piece);
      const isCode = 'code' in piece && (!piece.language || familyOf(piece.language) === familyOf(mentioned[0] ?? ''));
      const fresh = isCode
        ? mentioned.filter(
            (one) => !files.has(one) && extname(one) && paths.some((own) => extname(own) === extname(one)),
          )
        : [];
      const named = holders.filter((one) => mentioned.includes(one));
      const choices = [
        named,
        fresh,
        holders.filter((one) => one === last),
        holders,
        isCode || 'edit' in piece ? mentioned : [],
      ];
      path = choices.find(({ length }) => length === 1)?.[0];
      if (path === undefined && holders.length === 0 && 'edit' in piece)
        path = last ?? (paths.length === 1 ? paths[0] : undefined);
      // A block that names no file and defines nothing of any is an example.
      if (path === undefined && holders.length === 0 && 'code' in piece) continue;
      if (path === undefined) return unnamed();
    }
    last = path;
    if (!groups.get(path)?.push(piece)) groups.set(path, [piece]);
  }
  return groups.size > 0 ? { ok: true, solution: groups } : unnamed();
}

function unnamed(): Parsed<never> {
  return failure(
    'unreadable',
    'It is not clear which file is meant. Put a line "File: PATH" above each edit and each block.',
  );
}
