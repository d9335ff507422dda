import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

/** Where models and the server's binary are kept, once per user. */
export function cacheFolder(): string {
  const { SKERRY_CACHE, LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  if (SKERRY_CACHE) return resolve(SKERRY_CACHE);
  if (process.platform === 'win32') return join(LOCALAPPDATA || join(homedir(), 'AppData', 'Local'), 'skerry', 'Cache');
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Caches', 'skerry');
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'skerry');
}

/** Reads a cached value. It can be worked out again, so a missing or damaged file gives undefined. */
export async function recall<T>(path: string): Promise<T | undefined> {
  try {
    return JSON.parse(await readFile(path, 'utf8')) as T;
  } catch {
    return undefined;
  }
}

export async function remember(path: string, value: unknown): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, JSON.stringify(value));
  await rename(draft, path);
}
