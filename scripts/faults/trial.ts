// One run, struck by a few faults and then held against a run that nothing disturbed.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../lib/errors.js';
import type { Random } from '../../lib/random.js';
import type { Fault } from './faults.js';
import { now, withoutClock } from './ledger.js';
import type { Rig } from './rig.js';

export interface Blow {
  fault: Fault;
  /** Seconds from its end until work went on. Unknown if the next fault came first. */
  restart?: number;
}

/** The share of faults that come while the run is still starting, or recovering from the last. */
const HASTY = 0.25;
/** Of the others, the share that find some of a unit's replies stored and the rest in flight. Chance alone seldom would. */
const AMID_CALLS = 0.6;

/** Breaches are left in the rig's ledger. */
export async function tryRun(rig: Rig, faults: Fault[], random: Random, undisturbed: Promise<Rig>): Promise<Blow[]> {
  const blows: Blow[] = [];
  try {
    await rig.start();
    await strikeAll(rig, faults, random, blows);
    await rig.until(() => false);
    await rig.checkProcesses();
    const twin = await undisturbed;
    await rig.ledger.audit(twin.ledger);
    if (!isDeepStrictEqual(withoutClock(rig.command.output.stdout), withoutClock(twin.command.output.stdout))) {
      rig.ledger.breaches.add("the result differs from the undisturbed run's");
    }
  } catch (error) {
    rig.ledger.breaches.add(messageOf(error));
  } finally {
    await rig.close();
  }
  return blows;
}

export async function runUndisturbed(rig: Rig): Promise<Rig> {
  try {
    await rig.start();
    await rig.until(() => false);
    await rig.ledger.update();
    return rig;
  } finally {
    await rig.close();
  }
}

async function strikeAll(rig: Rig, faults: Fault[], random: Random, blows: Blow[]): Promise<void> {
  const { ledger, generations } = rig;
  // All drawn now, so that the schedule does not depend on what happens.
  const moments = faults.map((_, index) => ({
    isHasty: random.next() < HASTY,
    generation: Math.floor(((index + random.next()) * generations * 0.6) / faults.length),
    delay: random.next(),
    calls: rig.subject.chats && random.next() < AMID_CALLS ? 2 + random.int(5) : undefined,
  }));
  for (const [index, { isHasty, generation, delay, calls }] of moments.entries()) {
    await rig.until(() => isHasty || (ledger.arrivals.length > 0 && ledger.finished >= generation));
    if (calls && !isHasty) {
      const holding = (rig.chat.holding = { calls });
      await rig.until(() => holding.calls < 0);
    }
    await sleep(delay * (isHasty ? 3000 : 500));
    await rig.until(() => true);
    if (rig.isComplete) return;

    await ledger.update();
    const blow: Blow = { fault: faults[index] };
    rig.mayStop ||= blow.fault.mayStop === true;
    rig.log += `Fault: ${blow.fault.name}, after ${ledger.finished} generations\n`;
    rig.chat.holding = undefined;
    if (await blow.fault.strike(rig, random)) blows.push(blow);
    if (moments[index + 1]?.isHasty) continue;

    const mended = now();
    await ledger.update();
    const { finished } = ledger;
    await rig.until(() => ledger.finished > finished);
    blow.restart = ledger.restartAfter(mended);
    rig.mayStop = false;
  }
}
