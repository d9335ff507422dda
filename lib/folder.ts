import { mkdir, mkdtemp, readdir, rename, rm, statfs, writeFile } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { diskFull, hasCode, InputError, messageOf } from './errors.js';

/** Inside the folder, which may be a disk of its own. One that an interrupted export left behind is removed. */
const DRAFT = '.skerry-draft-';

/** Throws if a folder's disk is full. Some disks always report no room, so only a refused write counts. */
export async function checkRoom(folder: string): Promise<void> {
  const room = await statfs(folder).catch(() => undefined);
  if (room?.bavail !== 0) return;
  const probe = join(folder, '.probe');
  const error = await writeFile(probe, Buffer.alloc(4096)).catch((error: unknown) => error);
  await rm(probe, { force: true });
  if (hasCode(error, 'ENOSPC')) throw diskFull(folder);
}

/** Nothing is overwritten, and nothing appears in `out` until all of it has been written. */
export async function intoNewFolder(out: string, write: (folder: string) => Promise<void>): Promise<void> {
  const target = resolve(out);
  let draft: string;
  try {
    await mkdir(target, { recursive: true });
    const entries = await readdir(target);
    if (entries.some((name) => !name.startsWith(DRAFT))) throw new Error('it is not empty');
    for (const name of entries) await rm(join(target, name), { recursive: true });
    draft = await mkdtemp(join(target, DRAFT));
  } catch (error) {
    throw new InputError(`Cannot export to ${out}: ${messageOf(error)}. Give --out a new or empty folder.`);
  }
  try {
    await write(draft);
    for (const name of await readdir(draft)) await rename(join(draft, name), join(target, name));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

export type ExportedFile = [
  name: string,
  what: string,
  contents: string | AsyncIterable<string>,
  isExecutable?: boolean,
];

/** Into a new folder. Returns what each file holds. */
export async function writeFiles(out: string, files: ExportedFile[]): Promise<Record<string, string>> {
  await intoNewFolder(out, async (folder) => {
    for (const [name, , contents, isExecutable] of files) {
      const path = join(folder, name);
      // On a cluster, a name may come from whoever can write to the store.
      if (!path.startsWith(folder + sep)) throw new Error(`${name} lies outside the export's folder.`);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, contents, { mode: isExecutable ? 0o777 : 0o666 });
    }
  });
  return Object.fromEntries(files.map(([name, what]) => [name, what]));
}
