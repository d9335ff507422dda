import { lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Undefined for a path that is missing, or is not ours to see. */
export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The symbolic links that are followed on the way to an existing absolute path, each with its target. */
export function linksTo(path: string): [link: string, target: string][] {
  const links: [string, string][] = [];
  const ahead = path.split('/');
  let at = '/';
  while (ahead.length > 0) {
    const next = join(at, ahead.shift()!);
    if (lstatSync(next).isSymbolicLink()) {
      const target = readlinkSync(next);
      links.push([next, target]);
      ahead.unshift(...target.split('/'));
      if (target.startsWith('/')) at = '/';
    } else at = next;
  }
  return links;
}

/** The folders above a path, from the top down, without the root. */
export function parentsOf(path: string): string[] {
  const parent = dirname(path);
  return parent === '/' ? [] : [...parentsOf(parent), parent];
}
