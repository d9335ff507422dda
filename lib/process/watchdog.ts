// No process of a run outlives it, even after `kill -9`, when no handler of ours can run.
import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { Worker } from 'node:worker_threads';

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
export function endWithParent(parent: number = process.ppid): void {
  new Worker(WATCHDOG, { eval: true, workerData: parent, execArgv: [] }).unref();
}

/** For a user's program, which cannot call `endWithParent`. It must lead a process group, which ends when we do. */
export function endGroupWithUs(leader: ChildProcess): void {
  if (process.platform === 'win32' || leader.pid === undefined) return;
  const guard = spawn('/bin/sh', ['-c', 'read _; kill -s KILL -- "-$1"', 'skerry-guard', `${leader.pid}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  guard.unref();
  (guard.stdin as Socket).unref();
  leader.on('close', () => guard.kill('SIGKILL'));
}
