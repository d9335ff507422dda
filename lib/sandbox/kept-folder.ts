// Saves what a command left in its working folder, for later commands to start from.
import { chmodSync, chownSync, copyFileSync, linkSync, lstatSync, mkdirSync, readdirSync } from 'node:fs';
import { readlinkSync, symlinkSync, utimesSync } from 'node:fs';
import { setImmediate as breathe } from 'node:timers/promises';
import { guest } from './identity.js';
import { timeOf, WORKING_FOLDER, type Layout } from './working-folder.js';

/** A name that is not UTF-8 cannot be found again, and a path may be nested past what the kernel takes. */
const UNREACHABLE = ['ENOENT', 'ENAMETOOLONG'];

export interface Keeping {
  /** The working folder, in which no process is left that could swap a folder for a link. */
  from: string;
  /** An empty folder. */
  to: string;
  /** What the command started from. A file that it left alone is shared with this, and not copied. */
  task?: string;
  layout: Layout;
  /** A sparse file or a hard link takes more room as a copy than it did in the sandbox. */
  mostBytes: number;
}

/** Keeps times, and follows no link. Gives false if there is too much. */
export async function keepFolder({ from, to, task, layout, mostBytes }: Keeping): Promise<boolean> {
  const { uid, gid } = guest();
  // A product with a time in the future would never be built again.
  const now = Date.now() / 1000;
  let bytes = 0;

  async function keep(path: string, original: string | undefined): Promise<void> {
    const given = layout.get(WORKING_FOLDER + path);
    if (given?.kind === 'mount') {
      linkSync(given.from, to + path);
      return chmodSync(to + path, given.executable ? 0o555 : 0o444);
    }
    const stats = lstatSync(from + path);
    const before = original === undefined ? undefined : lstatSync(original, { throwIfNoEntry: false });
    if (stats.isSymbolicLink()) return symlinkSync(readlinkSync(from + path), to + path);
    if (stats.isDirectory()) {
      if (path) mkdirSync(to + path);
      if ((stats.mode & 0o500) !== 0o500) chmodSync(from + path, 0o755);
      for (const name of readdirSync(from + path)) {
        await keep(`${path}/${name}`, before?.isDirectory() ? `${original}/${name}` : undefined).catch((error) => {
          if (!UNREACHABLE.includes((error as NodeJS.ErrnoException).code!)) throw error;
        });
      }
      await breathe();
    } else if (stats.isFile()) {
      const isSame = before?.uid === uid && before.mode === stats.mode && before.size === stats.size;
      if (isSame && timeOf(before) === timeOf(stats)) return linkSync(original!, to + path);
      if ((bytes += stats.size) > mostBytes) return;
      if (!(stats.mode & 0o400)) chmodSync(from + path, 0o644);
      copyFileSync(from + path, to + path);
      await breathe();
    } else return;
    if (!path) return;
    chmodSync(to + path, stats.isDirectory() || stats.mode & 0o100 ? 0o755 : 0o644);
    chownSync(to + path, uid, gid);
    utimesSync(to + path, now, Math.max(0, Math.min(now, timeOf(stats))));
  }

  await keep('', task);
  return bytes <= mostBytes;
}
