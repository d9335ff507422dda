import pLimit from 'p-limit';

/** Like Promise.all, but a failure waits for the rest: work in flight is paid for, or still uses what a retry would. */
export async function allFinished<T>(work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}

/** Several at a time, since a bucket answers slowly, but not all, since a process may open only so many files. */
const FILES_AT_ONCE = 16;

/** Maps work that reads or writes a file over many items, and keeps their order. */
export function mapFiles<T, Result>(items: readonly T[], work: (item: T) => Promise<Result>): Promise<Result[]> {
  const limit = pLimit(FILES_AT_ONCE);
  return Promise.all(items.map((item) => limit(work, item)));
}
