// A program as it is stored, measured and told apart from others.
import { isDeepStrictEqual } from 'node:util';
import { essenceOf } from '../regions.js';

/** Texts by their paths in the task's folder, with forward slashes. */
export type Files = Record<string, string>;

/**
 * In a task of one file, that file's text. In a task of several, only the files that differ from the task's own or are new,
 * so that no record copies an unchanged file. The starting program is then `{}`.
 */
export type Program = string | Files;

/** What may change in a task of several files. */
export interface Sources {
  /** As they were at the start. */
  files: Files;
  /** A new file's path must match one of these globs. */
  patterns: string[];
  /** Files and folders that those globs reach, but that may be neither changed nor made. */
  closed: string[];
}

export function isSameProgram(a: Program, b: Program): boolean {
  return isDeepStrictEqual(a, b);
}

/** Equal for programs that differ only in blank lines and in spaces at the ends of lines. Stored keys depend on it. */
export function identityOf(program: Program): string {
  if (typeof program === 'string') return essenceOf(program);
  return JSON.stringify(byPath(Object.entries(program)).map(([path, text]) => [path, essenceOf(text)]));
}

/** What is laid over the task's copy for an evaluation. `slot` is where a program of one file goes. */
export function overlayOf(program: Program, slot: string): Files {
  return typeof program === 'string' ? { [slot]: program } : program;
}

/** The overlay, with each changed file under the names of the links to it as well. */
export function withAliases(overlay: Files, aliases: Record<string, string> = {}): Files {
  const linked = Object.entries(aliases).filter(([, target]) => Object.hasOwn(overlay, target));
  return { ...overlay, ...Object.fromEntries(linked.map(([path, target]) => [path, overlay[target]])) };
}

export function byPath<T>(entries: Iterable<[string, T]>): [string, T][] {
  return [...entries].sort(([a], [b]) => (a < b ? -1 : 1));
}
