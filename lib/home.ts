import { join, resolve } from 'node:path';
import { InputError } from './errors.js';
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

export function openHome({ home, store: location, pin }: HomeAddress): Home {
  const folder = resolve(home || process.env.SKERRY_HOME || '.skerry');
  const store = location === undefined ? new FolderStore(join(folder, 'store')) : commonStore(location);
  return {
    folder,
    store: pin ? new PinnedStore(store, pin) : store,
    address: { home: folder, store: store.location, pin },
    openedAt: Date.now(),
  };
}

/** Parts an operation's options into its home and its own settings. */
export function splitHome<Options extends HomeOptions>({
  home,
  store,
  ...settings
}: Options): [Home, Omit<Options, keyof HomeOptions>] {
  return [openHome({ home, store }), settings];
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
