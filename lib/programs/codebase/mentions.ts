// The files that a script or a test uses, as far as its text tells, in any language.
import { posix } from 'node:path';
import { MOST_PROGRAM_BYTES } from './codebase.js';

/** Such a line names a module without its extension. */
const IMPORT = /^.*\b(import|import_module|from|require(_relative)?|include|use|using|mod|source|load)\b.*$/gm;
/** These go by their folder's name. */
const PACKAGE = /^(__init__|index|mod)$/;
/** Text and data are opened, and never imported. */
const NOT_CODE = /\.(md|rst|txt|jsonl?|[ct]sv|ya?ml|toml)$/i;

/** For each of the `sought` files that is used, one that uses it. Uses are followed from `roots`, but not through `ends`. */
export function usersOf(
  sought: string[],
  roots: string[],
  ends: string[],
  files: Map<string, { bytes: Buffer }>,
): Map<string, string> {
  const [byName, byModule] = [new Map<string, string[]>(), new Map<string, string[]>()];
  const add = (index: Map<string, string[]>, key: string, path: string): unknown =>
    index.get(key)?.push(path) ?? index.set(key, [path]);
  for (const path of files.keys()) {
    const { base, name, dir, ext } = posix.parse(path);
    if (ext) add(byName, base, path);
    if (ext && !NOT_CODE.test(base)) add(byModule, PACKAGE.test(name) ? posix.basename(dir) : name, path);
  }
  const [users, isEnd] = [new Map<string, string>(), new Set(ends)];
  const reached = new Set(roots);
  for (const user of reached) {
    const { bytes } = files.get(user)!;
    if (isEnd.has(user) || NOT_CODE.test(user) || bytes.length > MOST_PROGRAM_BYTES || bytes.includes(0)) continue;
    const text = bytes.toString();
    const names = text.match(/[\p{L}\p{N}_.+-]+/gu) ?? [];
    const modules = (text.match(IMPORT) ?? []).join('\n').match(/[\p{L}\p{N}_-]+/gu) ?? [];
    const used = (index: Map<string, string[]>, words: string[]): string[] =>
      [...new Set(words)].flatMap((word) => index.get(word) ?? []);
    for (const path of [...used(byName, names), ...used(byModule, modules)]) {
      if (!users.has(path)) users.set(path, user);
      reached.add(path);
    }
  }
  return new Map(sought.flatMap((path) => (users.has(path) ? [[path, users.get(path)!]] : [])));
}
