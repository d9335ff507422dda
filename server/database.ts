/** The server's SQLite files. They only speed up a resume and feed the UI: records are the truth. */
import { existsSync } from 'node:fs';
import { mkdir, readFile, realpath, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder } from '../lib/cache.js';
import { shortHash } from '../lib/hash.js';
import { PRIVATE_FOLDER } from '../lib/home-folder.js';
import { serverFolder } from './protocol.js';

export const DATABASE = 'temporal.db';
const COMPANIONS = ['-wal', '-shm', '-journal'];
/** SQLite opens no path past 512 bytes, nor Windows past 260 characters. This leaves room for the files' names. */
const LONGEST_FOLDER = process.platform === 'win32' ? 220 : 460;

export class Database {
  readonly log: string;
  private readonly path: string;
  private readonly aside: string;
  private cleanLogSize = 0;

  private constructor(readonly folder: string) {
    this.log = join(folder, 'temporal.log');
    this.path = join(folder, DATABASE);
    this.aside = `${this.path}.unreadable`;
  }

  /** The database of a home whose path is too long goes in the cache. */
  static async of(home: string): Promise<Database> {
    let folder = await realpath(serverFolder(home));
    if (Buffer.byteLength(folder) > LONGEST_FOLDER) {
      folder = join(cacheFolder(), 'servers', shortHash(folder));
      await mkdir(folder, PRIVATE_FOLDER);
    }
    const database = new Database(folder);
    // What a deleted database left behind must not be replayed into a new one.
    if (!database.exists) for (const suffix of COMPANIONS) await rm(database.path + suffix, { force: true });
    else if (await database.reportedDamaged()) await database.setAside();
    return database;
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  /** Changes when the file is deleted, moved or replaced. */
  async identity(): Promise<bigint | undefined> {
    return (await stat(this.path, { bigint: true }).catch(() => undefined))?.ino;
  }

  /** Damage in a page that start-up does not read shows only later, in the server's log. */
  async reportedDamaged(): Promise<boolean> {
    const size = (await stat(this.log).catch(() => undefined))?.size;
    if (size === undefined || size === this.cleanLogSize) return false;
    this.cleanLogSize = size;
    return /disk image is malformed|file is not a database/.test(await readFile(this.log, 'utf8'));
  }

  setAside(): Promise<void> {
    return move(this.path, this.aside);
  }

  takeBack(): Promise<void> {
    return move(this.aside, this.path);
  }
}

async function move(from: string, to: string): Promise<void> {
  for (const suffix of ['', ...COMPANIONS]) {
    await rm(to + suffix, { force: true });
    if (existsSync(from + suffix)) await rename(from + suffix, to + suffix);
  }
}
