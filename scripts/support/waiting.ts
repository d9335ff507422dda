import { setTimeout as sleep } from 'node:timers/promises';

/** Short beside the seconds that servers and commands take, and long enough to leave them the processor. */
const POLL_MS = 200;

export async function until(condition: () => unknown): Promise<void> {
  while (!(await condition())) await sleep(POLL_MS);
}

export function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  );
}
