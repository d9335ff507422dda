/**
 * A lock between the processes of one machine, which is free the moment its holder dies.
 *
 * A contender listens on a loopback port and leaves a ticket that names its process and that port. The system closes
 * the port when the process ends, so a ticket whose process or port is gone is stale. A contender wins if it sees no
 * other live ticket after leaving its own: of any two, the later one sees the earlier.
 */
import { randomInt } from 'node:crypto';
import { mkdir, readdir, rm, stat, writeFile } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../errors.js';
import { PRIVATE_FOLDER } from '../home-folder.js';
import { isListening, listen } from '../network/loopback.js';

/** Contenders that see each other step back for a random time up to this, so that one comes back first. */
const BACKOFF_MS = 50;
/** The locks that are waited for guard downloads, beside which this delay is small. */
const POLL_MS = 200;

export interface Lock {
  release(): Promise<void>;
}

export interface Holder {
  pid: number;
  /** Connections to this port reach the holder's `onConnection`. */
  port: number;
}

interface Ticket extends Holder {
  path: string;
  held: boolean;
  live: boolean;
}

/** Takes the lock that `folder` stands for, or returns undefined if it is held. It keeps no process alive. */
export async function lockFolder(
  folder: string,
  onConnection: (socket: Socket) => void = (socket) => socket.destroy(),
): Promise<Lock | undefined> {
  await mkdir(folder, PRIVATE_FOLDER);
  const server = createServer(onConnection).unref();
  const port = await listen(server);
  const asking = join(folder, `${await identityOf(folder)}-${process.pid}-${port}`);
  const held = `${asking}.held`;
  const release = async (): Promise<void> => {
    server.close();
    await Promise.all([held, asking].map((path) => rm(path, { force: true })));
  };

  for (;;) {
    await writeFile(asking, '');
    const others = (await ticketsIn(folder)).filter(({ path }) => path !== asking);
    if (!others.some(({ live }) => live)) {
      // A second file, not a rename: a listing that overlaps a rename may show neither name.
      await writeFile(held, '');
      await Promise.all(others.filter(({ path }) => path !== held).map(sweep));
      return { release };
    }
    if (others.some((ticket) => ticket.live && ticket.held)) return release().then(() => undefined);
    await rm(asking, { force: true });
    await sleep(randomInt(1, BACKOFF_MS));
  }
}

/** Makes something in one process only, under the lock. It takes no lock for what is there, so a filled cache may be read-only. */
export async function makeOnce(
  folder: string,
  isMade: () => Promise<unknown>,
  make: () => Promise<void>,
): Promise<void> {
  if (await isMade()) return;
  let lock: Lock | undefined;
  while (!(lock = await lockFolder(folder))) await sleep(POLL_MS);
  try {
    if (!(await isMade())) await make();
  } finally {
    await lock.release();
  }
}

export async function holderOf(folder: string): Promise<Holder | undefined> {
  try {
    return (await ticketsIn(folder)).find(({ live, held }) => live && held);
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** Stays the same when a folder is moved and differs in a copy, whose tickets are therefore stale. */
async function identityOf(folder: string): Promise<string> {
  return String((await stat(folder, { bigint: true })).ino);
}

async function ticketsIn(folder: string): Promise<Ticket[]> {
  const identity = await identityOf(folder);
  const matches = (await readdir(folder)).map((name) => /^(\d+)-(\d+)-(\d+)(\.held)?$/.exec(name));
  return Promise.all(
    matches
      .filter((match) => match !== null)
      .map(async ([name, owner, pid, port, held]) => ({
        path: join(folder, name),
        pid: Number(pid),
        port: Number(port),
        held: held !== undefined,
        live: owner === identity && exists(Number(pid)) && (await isListening(Number(port))),
      })),
  );
}

function sweep({ path }: Ticket): Promise<void> {
  return rm(path, { force: true });
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, 'EPERM');
  }
}
