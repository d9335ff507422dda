/** Like Promise.all, but a failure waits for the rest: work in flight is paid for, or still uses what a retry would. */
export async function allFinished<T>(work: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
