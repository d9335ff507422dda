import { join, resolve } from 'node:path';
import { FolderStore, type Store } from './store/store.js';

export interface HomeOptions {
  /** The folder that holds the runs. By default `SKERRY_HOME`, or else `.skerry`. */
  home?: string;
}

/** Plain data, from which a child process opens the same home. */
export interface HomeAddress {
  home: string;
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

export function openHome({ home }: HomeOptions): Home {
  const folder = resolve(home || process.env.SKERRY_HOME || '.skerry');
  return { folder, store: new FolderStore(join(folder, 'store')), address: { home: folder }, openedAt: Date.now() };
}

/** Parts an operation's options into its home and its own settings. */
export function splitHome<Options extends HomeOptions>({
  home,
  ...settings
}: Options): [Home, Omit<Options, keyof HomeOptions>] {
  return [openHome({ home }), settings];
}
