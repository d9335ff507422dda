/** A command's share in its home's Temporal server. */
import { mkdir, realpath } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { cacheFolder } from '../lib/cache.js';
import { Child } from '../lib/process/child.js';
import type { OnProgress } from '../lib/network/download.js';
import { unwritable } from '../lib/errors.js';
import { PRIVATE_FOLDER } from '../lib/home-folder.js';
import { holderOf } from '../lib/process/lock.js';
import { LOOPBACK } from '../lib/network/loopback.js';
import { temporalBinary } from './binary.js';
import {
  addressAt,
  type Assignment,
  type Reply,
  type Request,
  type ServerAddress,
  supervisorLock,
} from './protocol.js';

export type { ServerAddress };

export interface Server extends ServerAddress {
  /** For the last client, resolves once the server has gone. A process that ends without it is released too. */
  release(): Promise<void>;
}

interface Session {
  port: number;
  socket: Socket;
  closed: Promise<unknown>;
}

/** Each try meets a supervisor that is just ending, or loses a race to start one, so a few are plenty. */
const TRIES = 20;
/** The wait grows by this with each try, which gives an ending supervisor nearly four seconds in all. */
const BACKOFF_MS = 20;
/** A server that cannot be brought back is tried again at this pace, for as long as the command runs. */
const REVIVE_MS = 1000;

/** Joins the home's server, starting it if need be. Until released, it is brought back if it dies. */
export async function acquireServer(home: string, { onProgress }: { onProgress?: OnProgress } = {}): Promise<Server> {
  const folder = await createHome(home);
  let session = await attach(folder, undefined, onProgress);
  const { port } = session;
  let released = false;

  const keptUp = (async () => {
    for (await session.closed; !released; await session.closed) {
      try {
        session = await attach(folder, port);
        if (released) await leave(session);
      } catch {
        await sleep(REVIVE_MS, undefined, { ref: false });
      }
    }
  })();

  return {
    ...addressAt(port),
    async release() {
      released = true;
      // Neither an idle session nor a pause between tries keeps the process alive, but this wait must.
      const alive = setInterval(() => undefined, 1000);
      await Promise.all([leave(session), keptUp]).finally(() => clearInterval(alive));
    },
  };
}

async function createHome(home: string): Promise<string> {
  try {
    await mkdir(supervisorLock(home), PRIVATE_FOLDER);
    return await realpath(home);
  } catch (error) {
    throw unwritable('home', home, error);
  }
}

async function attach(home: string, port?: number, onProgress?: OnProgress): Promise<Session> {
  for (let attempt = 0; attempt < TRIES; attempt++) {
    const session =
      (await join(home)) ?? (await startSupervisor({ home, port, binary: await temporalBinary(onProgress) }));
    if (session) return session;
    await sleep(BACKOFF_MS * attempt);
  }
  throw new Error(`The Temporal server of ${home} is being stopped as fast as it starts. Is memory short?`);
}

async function startSupervisor(assignment: Assignment): Promise<Session | undefined> {
  const child = Child.script('server/supervisor.js', [JSON.stringify(assignment)], {
    detached: true,
    cwd: tmpdir(),
    env: { ...process.env, NODE_OPTIONS: '', SKERRY_CACHE: cacheFolder() },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  const output = child.record();
  try {
    const exit = await child.ready();
    if (exit?.error) throw exit.error;
    if (exit?.code) throw new Error(`The supervisor of the Temporal server did not start:\n${output.stderr.trim()}`);
    return await join(assignment.home);
  } finally {
    child.release();
  }
}

/** Undefined if there is no supervisor, or it ends before it answers. */
async function join(home: string): Promise<Session | undefined> {
  const supervisor = await holderOf(supervisorLock(home));
  if (!supervisor) return undefined;
  const socket = connect(supervisor.port, LOOPBACK).on('error', () => undefined);
  const closed = new Promise<undefined>((resolve) => socket.on('close', () => resolve(undefined)));
  socket.write(`${'join' satisfies Request}\n`);
  const line = await Promise.race([
    closed,
    new Promise<string>((resolve) =>
      createInterface(socket)
        .on('line', resolve)
        .on('error', () => undefined),
    ),
  ]);
  if (line === undefined) return undefined;

  const reply = JSON.parse(line) as Reply;
  if ('port' in reply) return { port: reply.port, socket: socket.unref(), closed };
  socket.destroy();
  throw new Error(`The Temporal server did not start. ${reply.error}`);
}

async function leave({ socket, closed }: Session): Promise<void> {
  if (socket.writable) socket.write(`${'leave' satisfies Request}\n`);
  await closed;
}
