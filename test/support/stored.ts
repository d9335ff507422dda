// Runs that earlier versions stored. The README of each format's fixtures says how each was made.
import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { extract } from 'tar';
import { fixture, scratch, tiny } from './models.js';

/** A fresh home with the stored runs of one kind, and what the version that made them printed. */
export function storedHome(kind, format = 1) {
  const home = scratch();
  extract({ file: fixture(`format-${format}/${kind}.tar.gz`), cwd: home, sync: true });
  return { home, expected: (name) => JSON.parse(readFileSync(join(home, 'expected', `${name}.json`), 'utf8')) };
}

/** The environment in which the stored runs' model, `fixtures/tiny`, is found with no hub. */
export function tinyInCache() {
  const cache = scratch();
  cpSync(tiny(), join(cache, 'models--fixtures--tiny/snapshots', '1'.repeat(40)), { recursive: true });
  return { HF_HUB_CACHE: cache, HF_HUB_OFFLINE: '1' };
}

/** The contents of every file in a home's store, by its key. */
export function contentsOf(home) {
  const store = join(home, 'store');
  const files = readdirSync(store, { recursive: true }).filter((name) => statSync(join(store, name)).isFile());
  return Object.fromEntries(
    files.map((name) => [name.replaceAll('\\', '/'), readFileSync(join(store, name), 'latin1')]),
  );
}
