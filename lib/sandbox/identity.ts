// Who a command runs as. An ordinary user stays themself. Root would own the system's private files and be exempt from
// the limit on processes, so root's commands run as nobody.
import { readFileSync, writeFileSync, type Stats } from 'node:fs';

export const NOBODY = 65534;

export const isRoot = (): boolean => process.getuid!() === 0;

export function guest(): { uid: number; gid: number } {
  return isRoot() ? { uid: NOBODY, gid: NOBODY } : { uid: process.getuid!(), gid: process.getgid!() };
}

/** Of a file that we can read ourselves. */
export function guestCanRead(stats: Stats): boolean {
  const needed = stats.isDirectory() ? 0o5 : 0o4;
  return !isRoot() || stats.uid === NOBODY || (stats.mode & needed) === needed;
}

export function unreadable(path: string): string {
  return `root's evaluations run as the user nobody, who cannot read it. Run "chmod -R o+rX ${path}"`;
}

/** Gives root's new user namespace all of our users under their own numbers. Bubblewrap alone would map only root. */
export function mapUsers(pid: number): void {
  for (const map of ['uid_map', 'gid_map']) {
    const ours = readFileSync(`/proc/self/${map}`, 'utf8');
    writeFileSync(`/proc/${pid}/${map}`, ours.replace(/(\d+) +\d+ +(\d+)/g, '$1 $1 $2'));
  }
}
