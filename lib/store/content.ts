// Bytes that are stored under their hash, so that runs on the same inputs share them.
import { sha256 } from '../hash.js';
import { DamageError } from './damage.js';
import type { Store } from './store.js';

/** The ending of a key. */
type Format = 'file' | 'float64';

const keyOf = (hash: string, format: Format): string => `inputs/${hash}.${format}`;

/** Returns the hash. */
export async function storeContent(store: Store, bytes: Uint8Array, format: Format = 'file'): Promise<string> {
  const hash = sha256(bytes);
  await store.putIfAbsent(keyOf(hash, format), bytes);
  return hash;
}

export async function readContent(store: Store, hash: string, format: Format = 'file'): Promise<Buffer> {
  const bytes = await store.get(keyOf(hash, format));
  if (bytes && sha256(bytes) === hash) return bytes;
  throw new DamageError(keyOf(hash, format), bytes ? 'damaged' : 'missing', store);
}
