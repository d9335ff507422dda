import { join, resolve } from 'node:path';
import { FolderStore, type Store } from './store/store.js';

export interface HomeOptions {
  /** The folder that holds the runs. By default `SKERRY_HOME`, or else `.skerry`. */
  home?: string;
}

export interface Home {
  folder: string;
  store: Store;
}

export function openHome({ home }: HomeOptions): Home {
  const folder = resolve(home || process.env.SKERRY_HOME || '.skerry');
  return { folder, store: new FolderStore(join(folder, 'store')) };
}
