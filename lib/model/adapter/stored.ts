// A run's own copy of the adapter that it starts from.
import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { digestOf, sizeOf } from '../../files.js';
import { shortHash } from '../../hash.js';
import { PRIVATE_FOLDER } from '../../home-folder.js';
import type { Home } from '../../home.js';
import { readContent, storeContent } from '../../store/content.js';
import type { Store } from '../../store/store.js';
import { Checkpoint, TOKENIZER_FILES, type PinnedModel } from '../checkpoint.js';
import { Adapter, ADAPTER_WEIGHTS } from './adapter.js';
import { ADAPTER_CONFIG } from './config.js';

/** Only these are stored or unpacked, whatever else a folder or a record holds. */
const FILES = [ADAPTER_CONFIG, ADAPTER_WEIGHTS, ...TOKENIZER_FILES];
/** A piece is held in memory, and goes to a bucket in one request. */
const PIECE_BYTES = 1 << 24;

export interface PinnedAdapter {
  /** The folder that it came from, which may be gone. */
  id: string;
  /** Each file's SHA-256, and those of its pieces in the store. */
  files: Record<string, { hash: string; pieces: string[] } | undefined>;
}

export async function storeAdapter(store: Store, { id, repository }: Adapter): Promise<PinnedAdapter> {
  const files: PinnedAdapter['files'] = {};
  for (const name of FILES) {
    const path = await repository.optionalFile(name);
    if (!path) continue;
    const pieces: string[] = [];
    for await (const piece of createReadStream(path, { highWaterMark: PIECE_BYTES })) {
      pieces.push(await storeContent(store, piece));
    }
    files[name] = { hash: await repository.hash(name), pieces };
  }
  return { id, files };
}

/** What a run began with: its checkpoint, and its adapter if it has one. */
export async function pinnedBase(
  home: Home,
  { model, adapter }: { model: PinnedModel; adapter?: PinnedAdapter },
): Promise<Checkpoint> {
  const checkpoint = await Checkpoint.pinned(model);
  return adapter ? checkpoint.with(await Adapter.open(await unpack(home, adapter), adapter.id)) : checkpoint;
}

/** Into a folder of the home's, which is a cache: a file that is missing or wrong there is written again. */
async function unpack({ folder: home, store }: Home, { files }: PinnedAdapter): Promise<string> {
  const folder = join(home, 'adapters', shortHash(JSON.stringify(files)));
  await mkdir(folder, PRIVATE_FOLDER);
  for (const name of FILES) {
    const [file, path] = [files[name], join(folder, name)];
    if (!file || ((await sizeOf(path)) !== undefined && (await digestOf(path, 'sha256')) === file.hash)) continue;
    const draft = join(folder, `.${randomUUID()}`);
    try {
      await writeFile(draft, '');
      for (const piece of file.pieces) await writeFile(draft, await readContent(store, piece), { flag: 'a' });
      await rename(draft, path);
    } finally {
      await rm(draft, { force: true });
    }
  }
  return folder;
}
