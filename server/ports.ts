import { setTimeout as sleep } from 'node:timers/promises';
import { shortHash } from '../lib/hash.js';
import { isFree, LOOPBACK } from '../lib/network/loopback.js';
import { portsFrom } from './protocol.js';

// Below the ports that systems hand to outgoing connections, so that none takes ours during a restart.
const FIRST_PORT = 11_000;
const CHOICES = 4200;
/** The home's last server may still be dying, so its ports are waited for, two seconds in all. */
const [WAITS, WAIT_MS] = [40, 50];
/** If so many choices are all taken, something other than chance is wrong. */
const ATTEMPTS = 100;

/** A home prefers the same ports every time, so that its links to the UI keep working. */
export async function choosePort(home: string, expected?: number): Promise<number> {
  const choice = (attempt: number): number =>
    FIRST_PORT + 5 * (parseInt(shortHash(`${attempt} ${home}`).slice(0, 8), 16) % CHOICES);

  const preferred = expected ?? choice(0);
  for (let wait = 0; wait < WAITS; wait++) {
    if (await allFree(preferred)) return preferred;
    await sleep(WAIT_MS);
  }
  if (expected) throw new Error(`Another program has taken port ${expected} or one of the next four.`);

  for (let attempt = 1; attempt < ATTEMPTS; attempt++) if (await allFree(choice(attempt))) return choice(attempt);
  throw new Error(`No port on ${LOOPBACK} is free.`);
}

async function allFree(port: number): Promise<boolean> {
  return (await Promise.all(Object.values(portsFrom(port)).map(isFree))).every(Boolean);
}
