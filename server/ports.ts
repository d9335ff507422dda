import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { nameFor } from '../lib/cache.js';
import { LOOPBACK } from '../lib/lock.js';
import { portsFrom } from './protocol.js';

// Below the ports that systems hand to outgoing connections, so that none takes ours during a restart.
const FIRST_PORT = 11_000;
const CHOICES = 4200;

/** A home prefers the same ports every time, so that its links to the UI keep working. */
export async function choosePort(home: string, expected?: number): Promise<number> {
  const choice = (attempt: number): number =>
    FIRST_PORT + 5 * (parseInt(nameFor(`${attempt} ${home}`).slice(0, 8), 16) % CHOICES);

  // The home's last server may be in the middle of dying.
  const preferred = expected ?? choice(0);
  for (let wait = 0; wait < 40; wait++) {
    if (await allFree(preferred)) return preferred;
    await sleep(50);
  }
  if (expected) throw new Error(`Another program has taken port ${expected} or one of the next four.`);

  for (let attempt = 1; attempt < 100; attempt++) if (await allFree(choice(attempt))) return choice(attempt);
  throw new Error(`No port on ${LOOPBACK} is free.`);
}

async function allFree(port: number): Promise<boolean> {
  return (await Promise.all(Object.values(portsFrom(port)).map(isFree))).every(Boolean);
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy()).on('error', () => resolve(false));
    server.listen(port, LOOPBACK, () => server.close(() => resolve(true)));
  });
}
