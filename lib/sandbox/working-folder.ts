// A command's working folder: a private copy of the task, since evaluators compile, log and cache beside themselves.
import { chown, copyFile, chmod, lstat, mkdir, readdir, readlink, stat, symlink, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { guest, guestCanRead } from './identity.js';
import { parentsOf } from './paths.js';
import { MEGABYTE } from './settings.js';

export const WORKING_FOLDER = '/task';

/** Past this, the largest files are mounted read-only instead, so that a data set costs nothing per evaluation. */
const COPIED_BYTES = 16 * MEGABYTE;
/** Bubblewrap takes time for each mount that grows with their number. */
const MOST_MOUNTS = 200;

type File = { kind: 'copy' | 'mount'; from: string; bytes: number; executable: boolean; mountable: boolean };
type Entry =
  | File
  | { kind: 'content'; content: string; bytes: number; executable: boolean }
  | { kind: 'link'; target: string }
  | { kind: 'folder' };

/** By path in the sandbox. A folder comes before what it holds. */
export type Layout = Map<string, Entry>;

export async function layOut(task: string | undefined, files: Record<string, string>): Promise<Layout> {
  const layout: Layout = new Map();
  if (task) await add(layout, WORKING_FOLDER, task, stat);
  for (const [name, content] of Object.entries(files)) {
    const path = posix.join(WORKING_FOLDER, name);
    if (!path.startsWith(`${WORKING_FOLDER}/`)) throw new Error(`${name} is outside the working folder.`);
    for (const parent of parentsOf(path)) layout.set(parent, { kind: 'folder' });
    layout.set(path, { kind: 'content', content, bytes: Buffer.byteLength(content), executable: true });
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
async function add(layout: Layout, path: string, from: string, look: typeof stat): Promise<void> {
  const stats = await look(from);
  if (stats.isSymbolicLink()) layout.set(path, { kind: 'link', target: await readlink(from) });
  else if (stats.isFile()) {
    const executable = (stats.mode & 0o100) !== 0;
    layout.set(path, { kind: 'copy', from, bytes: stats.size, executable, mountable: guestCanRead(stats) });
  } else if (stats.isDirectory()) {
    layout.set(path, { kind: 'folder' });
    await Promise.all((await readdir(from)).map((name) => add(layout, `${path}/${name}`, join(from, name), lstat)));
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
  return [...layout].flatMap(([path, entry]) => (entry.kind === 'mount' ? ['--ro-bind', entry.from, path] : []));
}

/** Writes the copy from outside, before the command starts. Links come last, so that nothing is written through one. */
export async function fill(root: string, layout: Layout): Promise<void> {
  const { uid, gid } = guest();
  for (const [path, entry] of layout) {
    if (entry.kind === 'mount' || entry.kind === 'link') continue;
    const to = root + path;
    if (entry.kind === 'folder') await mkdir(to, { recursive: true });
    else if (entry.kind === 'content') await writeFile(to, entry.content);
    else await copyFile(entry.from, to);
    await chmod(to, entry.kind === 'folder' || entry.executable ? 0o755 : 0o644);
    await chown(to, uid, gid);
  }
  for (const [path, entry] of layout) if (entry.kind === 'link') await symlink(entry.target, root + path);
}
