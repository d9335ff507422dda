/**
 * A clock and a timer that leave out the time in which this process or the machine was suspended: by Ctrl-Z, SIGSTOP,
 * a closed lid or a frozen virtual machine. No clock of the system leaves out all of these. So a thread of its own
 * ticks, even while the main thread is blocked, and a long gap between two ticks is a suspension.
 */
import { Worker } from 'node:worker_threads';

/** Well under the longest gap, so that a late tick is not taken for a suspension. */
const TICK_MS = 50;
/** A busy machine delays a tick by less than this. It is also the most that one suspension adds to the clock. */
const LONGEST_GAP_MS = 500;

/** Places in the memory that the two threads share. Both hold nanoseconds. */
const [LAST_TICK, SUSPENDED] = [0, 1];
const LONGEST_GAP = BigInt(LONGEST_GAP_MS * 1e6);

const TICKER = `
const shared = require('node:worker_threads').workerData;
setInterval(() => {
  const now = process.hrtime.bigint();
  const excess = now - Atomics.load(shared, ${LAST_TICK}) - ${LONGEST_GAP}n;
  if (excess > 0n) Atomics.add(shared, ${SUSPENDED}, excess);
  Atomics.store(shared, ${LAST_TICK}, now);
}, ${TICK_MS});`;

let ticks: BigInt64Array | undefined;
let latest = 0;

function startTicking(): BigInt64Array {
  const shared = new BigInt64Array(new SharedArrayBuffer(2 * BigInt64Array.BYTES_PER_ELEMENT));
  shared[LAST_TICK] = shared[SUSPENDED] = process.hrtime.bigint();
  new Worker(TICKER, { eval: true, workerData: shared, execArgv: [] }).unref();
  return shared;
}

/** Milliseconds for which this process has been awake since the first call. Use it as `performance.now()`. */
export function awakeNow(): number {
  ticks ??= startTicking();
  // Just after a suspension, the ticker may not have seen it yet, or may have recorded only half of its tick.
  const limit = Atomics.load(ticks, LAST_TICK) + LONGEST_GAP;
  const suspended = Atomics.load(ticks, SUSPENDED);
  const now = process.hrtime.bigint();
  return (latest = Math.max(latest, Number((now < limit ? now : limit) - suspended) / 1e6));
}

/** Gives a function that says for how many milliseconds this process has been suspended since now. */
export function watchSuspensions(): () => number {
  const lead = (): number => Date.now() - awakeNow();
  const before = lead();
  return () => Math.max(0, lead() - before);
}

/** Calls `action` once this process has been awake for `milliseconds` more. Returns a function that cancels it. */
export function awakeTimeout(action: () => void, milliseconds: number): () => void {
  const deadline = awakeNow() + milliseconds;
  let timer = setTimeout(check, milliseconds);
  function check(): void {
    const left = deadline - awakeNow();
    if (left > 0) timer = setTimeout(check, left);
    else action();
  }
  return () => clearTimeout(timer);
}
