import { randomUUID } from 'node:crypto';
import { link, mkdir, readdir, readFile, unlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { diskFull, hasCode, unwritable } from '../errors.js';
import type { Place } from '../hint.js';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../home-folder.js';

/** Immutable values under relative keys such as `runs/first/run.jsonl`. */
export interface Store extends Place {
  /** Where a cluster's store is, as `--store` takes it. A home's own store has none. */
  readonly location?: string;
  get(key: string): Promise<Buffer | undefined>;
  /** Stores the value whole or not at all. Returns false, and changes nothing, if the key is taken. */
  putIfAbsent(key: string, value: Uint8Array): Promise<boolean>;
  /** The sorted names directly below a prefix. */
  list(prefix: string): Promise<string[]>;
}

export class FolderStore implements Store {
  constructor(
    readonly folder: string,
    readonly location?: string,
  ) {}

  async get(key: string): Promise<Buffer | undefined> {
    return readFile(join(this.folder, key)).catch(ifMissing(undefined));
  }

  async putIfAbsent(key: string, value: Uint8Array): Promise<boolean> {
    const path = join(this.folder, key);
    const draft = join(dirname(path), `.${randomUUID()}`);
    // A cluster's workers may be other users, so its folder is left to their umask.
    const isShared = this.location !== undefined;
    try {
      await mkdir(dirname(path), isShared ? { recursive: true } : PRIVATE_FOLDER);
      await writeFile(draft, value, { flag: 'wx', mode: isShared ? undefined : PRIVATE_FILE, flush: true });
      // Unlike a rename, a link fails when its name is taken, so the first writer wins.
      await link(draft, path);
      return true;
    } catch (error) {
      if (hasCode(error, 'EEXIST')) return false;
      if (hasCode(error, 'EACCES', 'EROFS', 'ENOTDIR')) {
        throw isShared ? unwritable('store', this.folder, error) : unwritable('home', dirname(this.folder), error);
      }
      throw hasCode(error, 'ENOSPC', 'EDQUOT') ? diskFull(this.folder) : error;
    } finally {
      await unlink(draft).catch(() => undefined);
    }
  }

  async list(prefix: string): Promise<string[]> {
    const names = await readdir(join(this.folder, prefix)).catch(ifMissing([]));
    return names.filter((name) => !name.startsWith('.')).sort();
  }
}

function ifMissing<T>(fallback: T): (error: unknown) => T {
  return (error) => {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return fallback;
    throw error;
  };
}
