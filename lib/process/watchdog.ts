// A service never outlives its parent, even one that was ended by `kill -9` and could run no handler.
import { Worker } from 'node:worker_threads';

/** An orphan lives for two looks at most, and a look costs next to nothing. */
const LOOK_MS = 500;

/** An orphan gets a new parent, except on Windows. The kill waits for one more look, which leaves time for a tidy exit. */
const WATCHDOG = `
const parent = require('node:worker_threads').workerData;
let isOrphan = false;
setInterval(() => {
  if (isOrphan) process.kill(process.pid, 'SIGKILL');
  try {
    process.kill(parent, 0);
    isOrphan = process.ppid !== parent;
  } catch {
    isOrphan = true;
  }
}, ${LOOK_MS});`;

/** Ends this process when its parent has gone. Another thread watches, since a blocked one sees no pipe close. */
export function endWithParent(parent: number): void {
  new Worker(WATCHDOG, { eval: true, workerData: parent, execArgv: [] }).unref();
}
