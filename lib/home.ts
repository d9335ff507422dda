import { join, resolve } from 'node:path';
import { InputError } from './errors.js';
import type { Place } from './hint.js';
import { checkWritable, keepPrivate } from './home-folder.js';
import { shellWord } from './settings.js';
import { BucketStore } from './store/bucket.js';
import { PinnedStore, type Pin } from './store/pinned.js';
import { FolderStore, type Store } from './store/store.js';

export interface HomeOptions {
  /** The folder that holds the runs, or with `store` only caches. By default `SKERRY_HOME`, or else `.skerry`. */
  home?: string;
  /** A cluster's runs: a common folder, or `s3://BUCKET/PREFIX`. Temporal's standard settings then name the server. */
  store?: string;
}

/** Plain data, from which a child process opens the same home. */
export interface HomeAddress extends HomeOptions {
  pin?: Pin;
}

/** What an activity hands to a child process: `{ ...home.address, run }`. */
export interface RunAddress extends HomeAddress {
  run: string;
}

export interface Home {
  folder: string;
  store: Store;
  address: HomeAddress;
  /** When this command or worker began. */
  openedAt: number;
}

const DEFAULT_HOME = '.skerry';

export function openHome({ home, store: location, pin }: HomeAddress): Home {
  const folder = resolve(home || process.env.SKERRY_HOME || DEFAULT_HOME);
  keepPrivate(folder);
  const store = location === undefined ? new FolderStore(join(folder, 'store')) : commonStore(location);
  return {
    folder,
    store: Object.assign(pin ? new PinnedStore(store, pin) : store, placeOf({ home, store: location })),
    address: { home: folder, store: store.location, pin },
    openedAt: Date.now(),
  };
}

/** Splits an operation's options into its home and its own settings. */
export function splitHome<Options extends HomeOptions>({
  home,
  store,
  ...settings
}: Options): [Home, Omit<Options, keyof HomeOptions>] {
  return [openHome({ home, store }), settings];
}

/** The same, for an operation that writes: a home that cannot keep its work is refused before any is done. */
export function splitHomeToWrite<Options extends HomeOptions>(
  options: Options,
): [Home, Omit<Options, keyof HomeOptions>] {
  const [home, settings] = splitHome(options);
  if (options.store === undefined) checkWritable(home.folder);
  return [home, settings];
}

/** A home from the environment is named too, since the variable may have been set for one command. */
export function placeOf({ home, store }: HomeOptions): Place {
  const { SKERRY_HOME } = process.env;
  const isDefault = !SKERRY_HOME && resolve(home || DEFAULT_HOME) === resolve(DEFAULT_HOME);
  const named = Object.entries({ home: !isDefault && (home || SKERRY_HOME), store });
  return { flags: named.map(([name, value]) => (value ? ` --${name} ${shellWord(value)}` : '')).join('') };
}

function commonStore(location: string): Store {
  if (/^s3:/i.test(location)) return new BucketStore(location);
  if (location.trim() === '' || /^[a-z][\w+.-]+:\/\//i.test(location)) {
    throw new InputError(
      "--store takes a folder or s3://BUCKET/PREFIX. A bucket server's own address goes in AWS_ENDPOINT_URL.",
    );
  }
  return new FolderStore(resolve(location), resolve(location));
}
