// One command from start to end.
import { closeSync, openSync } from 'node:fs';
import { awakeNow } from '../process/clock.js';
import { within } from '../promises.js';
import { SandboxProcess, type Enclosure } from './enclosure.js';
import { keepFolder } from './kept-folder.js';
import type { Order } from './launch.js';
import { Meter } from './meter.js';
import type { Limit, Outcome } from './outcome.js';
import type { Printed } from './printed.js';
import { MEGABYTE, type Limits } from './settings.js';
import { bytesCopied, layOut, WORKING_FOLDER } from './working-folder.js';

/** How often the limits are checked. A core fills about 80 MB of fresh memory in this time. */
const METER_MS = 50;
/** Two clocks that are read one after the other differ by less, even on a busy machine. */
const NOTICEABLE_PAUSE_MS = 250;

type Course = Omit<Outcome, 'stdout' | 'stderr'>;

/** Runs the command in a sandbox of its own. Throws only if it was never started. */
export async function runCold(order: Order): Promise<Outcome> {
  return supervise(new SandboxProcess(order, await layOut(order)), order);
}

/** Returns once every process of the enclosure has gone. */
export async function supervise(enclosure: Enclosure, { limits, keep, task }: Order): Promise<Outcome> {
  const { printed, layout } = enclosure;
  let meter: Meter | undefined;
  let folder: number | undefined;
  try {
    let course: Course;
    try {
      const root = await enclosure.ready();
      meter = new Meter(root);
      // While it is open, the folder outlasts the sandbox.
      if (keep) folder = openSync(root + WORKING_FOLDER, 'r');
      course = await heldTo(limits, meter, printed, () => enclosure.start());
    } finally {
      await enclosure.end();
      meter?.close();
    }
    let { ending } = course;
    // The last of the output may have come after the status.
    if (printed.isTooMuch && ending.kind === 'exit') ending = { kind: 'limit', limit: 'output' };
    if (keep && ending.kind === 'exit' && ending.code === 0) {
      const mostBytes = limits.maxScratch * MEGABYTE + bytesCopied(layout);
      if (!(await keepFolder({ from: `/proc/self/fd/${folder}/.`, to: keep, task, layout, mostBytes })))
        ending = { kind: 'limit', limit: 'scratch' };
    }
    return { ...course, ending, ...printed.text() };
  } finally {
    if (folder !== undefined) closeSync(folder);
  }
}

/** Waits until the work gives a status, or passes a limit. It is not ended. */
export async function heldTo(
  limits: Limits,
  meter: Pick<Meter, 'exceeded'>,
  printed: Printed,
  work: () => Promise<number>,
): Promise<Course> {
  const [start, startOnWall] = [awakeNow(), Date.now()];
  const exit = work();
  for (;;) {
    const code = await within(METER_MS, exit);
    const seconds = (awakeNow() - start) / 1000;
    const wasSuspended = Date.now() - startOnWall - 1000 * seconds > NOTICEABLE_PAUSE_MS;
    const late = code === undefined && seconds > limits.evalTimeout;
    const limit: Limit | undefined = printed.isTooMuch
      ? 'output'
      : (meter.exceeded(limits) ?? (late ? 'time' : undefined));
    if (limit) return { ending: { kind: 'limit', limit }, seconds, wasSuspended };
    if (code !== undefined) return { ending: { kind: 'exit', code }, seconds, wasSuspended };
  }
}
