import pLimit from 'p-limit';

/** Like Promise.all, but a failure waits for the rest: work in flight is paid for, or still uses what a retry would. */
export async function allFinished<T>(work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Several at a time, since a bucket answers slowly, but not all, since a process may open only so many files. */
const FILES_AT_ONCE = 16;

/** Maps work that reads or writes a file over many items, and keeps their order. */
export function mapFiles<T, Result>(
  items: readonly T[],
  work: (item: T) => Promise<Result>,
  atOnce: number = FILES_AT_ONCE,
): Promise<Result[]> {
  const limit = pLimit(atOnce);
  return Promise.all(items.map((item) => limit(work, item)));
}

/** Undefined if the work takes longer than this. It is not ended. */
export function within<T>(milliseconds: number, work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), milliseconds)));
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

export type Lender<Item> = <Result>(work: (item: Item) => Promise<Result>) => Promise<Result>;

/** Lends each item to one piece of work at a time. Work waits until an item is free. */
export function lenderOf<Item>(items: readonly Item[]): Lender<Item> {
  const [idle, limit] = [[...items], pLimit(items.length || 1)];
  return (work) =>
    limit(() => {
      const item = idle.pop()!;
      return work(item).finally(() => idle.push(item));
    });
}
