import { createHash, type BinaryLike } from 'node:crypto';

export function sha256(content: BinaryLike): string {
  return createHash('sha256').update(content).digest('hex');
}

/** A short name that stands for any text. Its 128 bits will not collide by chance. Stored keys depend on it. */
export function shortHash(text: string): string {
  return sha256(text).slice(0, 32);
}
