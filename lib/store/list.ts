// A long list, such as a run's examples, stored in pages so that reading a few items is cheap.
import { createHash } from 'node:crypto';
import { mapFiles } from '../promises.js';
import { numbered, Records } from './records.js';
import type { Store } from './store.js';

/** Items in one record. Stored lists depend on it. */
const PAGE = 500;
/** Few, since each page is held in memory while it is written. */
const PAGES_AT_ONCE = 4;

/** Named by its content, so that it can be stored before its run exists, and runs on the same data share it. */
export interface StoredList {
  hash: string;
  length: number;
}

export async function storeList(store: Store, items: unknown[]): Promise<StoredList> {
  const hash = createHash('sha256');
  for (const item of items) hash.update(`${JSON.stringify(item)}\n`);
  const list = { hash: hash.digest('hex'), length: items.length };
  const pages = Array.from({ length: Math.ceil(items.length / PAGE) }, (_, page) => page);
  const write = (page: number): Promise<boolean> =>
    pagesOf(store, list).create(numbered(page), items.slice(page * PAGE, (page + 1) * PAGE));
  await mapFiles(pages, write, PAGES_AT_ONCE);
  return list;
}

/** The items at these indices, or all of them. */
export async function readList<T>(
  store: Store,
  list: StoredList,
  indices: number[] = [...Array(list.length).keys()],
): Promise<T[]> {
  const pages = new Map<number, T[]>();
  for (const page of new Set(indices.map((index) => Math.floor(index / PAGE)))) {
    pages.set(page, await pagesOf(store, list).read<T[]>(numbered(page)));
  }
  return indices.map((index) => pages.get(Math.floor(index / PAGE))![index % PAGE]);
}

function pagesOf(store: Store, { hash }: StoredList): Records {
  return new Records(store, `inputs/${hash}`);
}
