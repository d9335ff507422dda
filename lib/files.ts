// The hash and the size of a file.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { hasCode } from './errors.js';

/** `git` is the SHA-1 that Git gives a file, which is all that a hub states for a small one. */
export type DigestKind = 'sha256' | 'git';

export async function digestOf(path: string, kind: DigestKind): Promise<string> {
  const hash = kind === 'git' ? createHash('sha1').update(`blob ${await sizeOf(path)}\0`) : createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk);
  return hash.digest('hex');
}

/** Undefined where there is no such file. */
export async function sizeOf(path: string): Promise<number | undefined> {
  try {
    const stats = await stat(path);
    return stats.isFile() ? stats.size : undefined;
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}
