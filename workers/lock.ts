import { join } from 'node:path';
import { shortHash } from '../lib/hash.js';
import { holderOf, type Lock, lockFolder } from '../lib/process/lock.js';

export type { Lock };

/** Takes a home's lock of any name, or returns undefined if it is held. It is free again once its holder dies. */
export function tryLock(home: string, name: string): Promise<Lock | undefined> {
  return lockFolder(folderOf(home, name));
}

/** Looks without taking the lock or writing anything. */
export async function isLocked(home: string, name: string): Promise<boolean> {
  return (await holderOf(folderOf(home, name))) !== undefined;
}

function folderOf(home: string, name: string): string {
  return join(home, 'locks', shortHash(name));
}
