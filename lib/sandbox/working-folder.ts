// A command's working folder: a private copy of the task, since evaluators compile, log and cache beside themselves.
import type { Stats } from 'node:fs';
import { chown, copyFile, chmod, lstat, mkdir, readdir, readlink } from 'node:fs/promises';
import { rm, stat, symlink, utimes, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { guest, guestCanRead } from './identity.js';
import { parentsOf } from './paths.js';
import { MEGABYTE } from './settings.js';

export const WORKING_FOLDER = '/task';

/** Past this, the largest files are mounted read-only instead, so that a data set costs nothing per evaluation. */
const COPIED_BYTES = 16 * MEGABYTE;
/** Bubblewrap takes time for each mount that grows with their number. */
const MOST_MOUNTS = 200;

type File = {
  kind: 'copy' | 'mount';
  from: string;
  bytes: number;
  executable: boolean;
  mountable: boolean;
  time: number;
};
type Entry =
  | File
  | { kind: 'content'; content: string; bytes: number; executable: boolean }
  | { kind: 'overlay'; from: string }
  | { kind: 'link'; target: string }
  | { kind: 'folder' };

/** By path in the sandbox. A folder comes before what it holds. */
export type Layout = Map<string, Entry>;

/** A build must be able to change all that it made. An overlay allows that at no cost, and otherwise it is copied. */
export type Built = 'overlay' | 'copy';

/** In seconds, at the middle of its microsecond, since that is as much as survives being set. */
export function timeOf({ mtimeMs }: Stats): number {
  return (Math.floor(mtimeMs * 1000) + 0.5) / 1e6;
}

interface Given {
  task?: string;
  files?: Record<string, string>;
  notExecutable?: string[];
  built?: Built;
}

export async function layOut({ task, files = {}, notExecutable = [], built }: Given): Promise<Layout> {
  const layout: Layout = new Map();
  if (task && built === 'overlay') layout.set(WORKING_FOLDER, { kind: 'overlay', from: task });
  else if (task) await add(layout, WORKING_FOLDER, task, stat, built);
  for (const [name, content] of Object.entries(files)) {
    const path = posix.join(WORKING_FOLDER, name);
    if (!path.startsWith(`${WORKING_FOLDER}/`)) throw new Error(`${name} is outside the working folder.`);
    for (const parent of parentsOf(path).slice(1)) layout.set(parent, { kind: 'folder' });
    layout.set(path, {
      kind: 'content',
      content,
      bytes: Buffer.byteLength(content),
      executable: !notExecutable.includes(name),
    });
  }

  let excess = bytesCopied(layout) - COPIED_BYTES;
  const mountable = [...layout.values()].filter((entry): entry is File => entry.kind === 'copy' && entry.mountable);
  for (const file of mountable.sort((a, b) => b.bytes - a.bytes).slice(0, MOST_MOUNTS)) {
    if (excess <= 0) break;
    file.kind = 'mount';
    excess -= file.bytes;
  }
  return layout;
}

/** A link inside a folder stays a link, so it reaches only what the sandbox shows anyway. */
async function add(layout: Layout, path: string, from: string, look: typeof stat, built?: Built): Promise<void> {
  const stats = await look(from);
  if (stats.isSymbolicLink()) layout.set(path, { kind: 'link', target: await readlink(from) });
  else if (stats.isFile()) {
    const executable = (stats.mode & 0o100) !== 0;
    const mountable = guestCanRead(stats) && !(built && stats.mode & 0o200);
    layout.set(path, { kind: 'copy', from, bytes: stats.size, executable, mountable, time: timeOf(stats) });
  } else if (stats.isDirectory()) {
    layout.set(path, { kind: 'folder' });
    await Promise.all(
      (await readdir(from)).map((name) => add(layout, `${path}/${name}`, join(from, name), lstat, built)),
    );
  }
}

/** Each file takes whole pages. */
export function bytesCopied(layout: Layout): number {
  const page = 4096;
  const sizes = [...layout.values()].map((entry) =>
    entry.kind === 'copy' || entry.kind === 'content' ? entry.bytes : 0,
  );
  return sizes.reduce((sum, bytes) => sum + Math.ceil(bytes / page) * page, 0);
}

export function mountArguments(layout: Layout): string[] {
  return [...layout].flatMap(([path, entry]) => {
    if (entry.kind === 'overlay') return ['--overlay-src', entry.from, '--tmp-overlay', path];
    return entry.kind === 'mount' ? ['--ro-bind', entry.from, path] : [];
  });
}

/** Writes the copy from outside, before the command starts. Links come last, so that nothing is written through one. */
export async function fill(root: string, layout: Layout): Promise<void> {
  const { uid, gid } = guest();
  const isOverlay = layout.get(WORKING_FOLDER)?.kind === 'overlay';
  for (const [path, entry] of layout) {
    if (entry.kind === 'mount' || entry.kind === 'link') continue;
    const to = root + path;
    // An overlay has its links already.
    if (isOverlay && (entry.kind === 'content' || !(await lstat(to).catch(() => undefined))?.isDirectory()))
      await rm(to, { recursive: true, force: true });
    if (entry.kind === 'folder' || entry.kind === 'overlay') await mkdir(to, { recursive: true });
    else if (entry.kind === 'content') await writeFile(to, entry.content);
    else await copyFile(entry.from, to).then(() => utimes(to, entry.time, entry.time));
    await chmod(to, !('executable' in entry) || entry.executable ? 0o755 : 0o644);
    await chown(to, uid, gid);
  }
  for (const [path, entry] of layout) if (entry.kind === 'link') await symlink(entry.target, root + path);
}
