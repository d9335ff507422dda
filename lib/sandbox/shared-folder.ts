// A temporary folder that several processes use, and that the last of them removes.
import { existsSync, lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { shortHash } from '../hash.js';
import { PRIVATE_FOLDER } from '../home-folder.js';
import { namesIn } from './paths.js';

/** A folder that is released stays for the process that comes next, which may first have to wait for a model's reply. */
const LINGER_MS = 30 * 60_000;

const uses = new Map<string, number>();
process.on('exit', () => [...uses.keys()].forEach(leave));

export async function sharedFolder(name: string): Promise<string> {
  const folder = join(tmpdir(), `skerry-task-${shortHash(`${process.getuid!()} ${name}`)}`);
  mkdirSync(folder, PRIVATE_FOLDER);
  const stats = lstatSync(folder);
  if (!stats.isDirectory() || stats.uid !== process.getuid!() || stats.mode & 0o077) {
    throw new Error(`${folder} is not this user's private folder. Remove it, or set TMPDIR to another place.`);
  }
  mkdirSync(join(folder, 'users'), { recursive: true });
  writeFileSync(join(folder, 'users', `${process.pid}`), '');
  uses.set(folder, (uses.get(folder) ?? 0) + 1);
  return folder;
}

export async function releaseFolder(folder: string): Promise<void> {
  setTimeout(() => {
    const others = (uses.get(folder) ?? 1) - 1;
    if (others > 0) uses.set(folder, others);
    else leave(folder);
  }, LINGER_MS).unref();
}

function leave(folder: string): void {
  uses.delete(folder);
  rmSync(join(folder, 'users', `${process.pid}`), { force: true });
  const isUsed = namesIn(join(folder, 'users')).some((pid) => existsSync(`/proc/${pid}`));
  if (!isUsed) rmSync(folder, { recursive: true, force: true });
}
