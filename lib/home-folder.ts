// Who may read a home, and whether it can be written.
import { accessSync, chmodSync, constants, existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unwritable } from './errors.js';

/** A home holds the user's data, so all that is made in it is for its owner alone. */
export const PRIVATE_FOLDER = { recursive: true, mode: 0o700 } as const;
export const PRIVATE_FILE = 0o600;

const PARTS = ['store', 'server', 'locks', 'logs', 'reports', 'snapshots', 'adapters', 'trusted-scores'];

/** Closes an existing home to other users. A folder that also holds other things, as with `--home .`, stays open itself. */
export function keepPrivate(home: string): void {
  let names: string[];
  try {
    names = readdirSync(home);
  } catch {
    // There is nothing to close, and a command that needs the home says why it cannot be used.
    return;
  }
  const parts = names.filter((name) => PARTS.includes(name));
  const isAllOurs = parts.length === names.length;
  // Names such as `logs` are common, so they are ours only beside what Skerry alone makes.
  if (!isAllOurs && !['store/runs', 'server/lock'].some((sign) => existsSync(join(home, sign)))) return;
  for (const folder of [...parts.map((name) => join(home, name)), ...(isAllOurs ? [home] : [])]) close(folder);
}

function close(folder: string): void {
  try {
    const { mode, uid } = statSync(folder);
    if (mode & 0o077 && uid === process.getuid?.()) chmodSync(folder, mode & 0o700);
  } catch {
    // A home on a read-only disk can still be read.
  }
}

export function checkWritable(home: string): void {
  let nearest = join(home, 'store');
  while (!existsSync(nearest) && nearest !== dirname(nearest)) nearest = dirname(nearest);
  try {
    // With the slash, a file in the folder's place is refused too.
    accessSync(`${nearest}/`, constants.W_OK | constants.X_OK);
  } catch (error) {
    throw unwritable('home', home, error);
  }
}
