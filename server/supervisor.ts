/**
 * The detached process that owns a home's server. It lives exactly as long as that server and its clients do.
 * It mends nothing: whatever goes wrong, it ends, and the remaining clients start another on the same port.
 */
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { messageOf } from '../lib/errors.js';
import { lockFolder } from '../lib/process/lock.js';
import { announceReady, guardGroup } from '../lib/process/child.js';
import { Database } from './database.js';
import { DevServer, Interrupted } from './dev-server.js';
import { choosePort } from './ports.js';
import { type Assignment, type Reply, supervisorLock } from './protocol.js';

/** After a failed start, the clients have this long to hear why. */
const LINGER_MS = 5000;

const { home, binary, port: expectedPort } = JSON.parse(process.argv[2]) as Assignment;
const clients = new Set<Socket>();
let server: DevServer | undefined;
let ending = false;
let announce!: (reply: Reply) => void;
const reply = new Promise<Reply>((resolve) => (announce = resolve));

// The server inherits this, and makes its database with it.
process.umask(0o077);
const lock = await lockFolder(supervisorLock(home), attend);
if (!lock) process.exit(0);

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, end);
// The command that started us counts as a client until it has joined, which it shows by closing this channel.
process.on('disconnect', endIfUnused);
void announceReady().then(endIfUnused);
// The server is in our process group, so the guard kills it if we are killed. We do not run without one.
void guardGroup(process.pid)?.exited.then(end);

try {
  const port = await choosePort(home, expectedPort);
  server = new DevServer(binary, await Database.of(home));
  if (!ending) await server.start(port);
  announce({ port });
  await server.lost();
} catch (error) {
  if (!(error instanceof Interrupted)) {
    announce({ error: messageOf(error) });
    // Each client leaves on hearing it, and the last to go ends us.
    await new Promise(() => setTimeout(end, LINGER_MS));
  }
}
await end();

function attend(socket: Socket): void {
  const drop = (): void => {
    if (clients.delete(socket)) endIfUnused();
  };
  socket.on('close', drop);
  createInterface(socket)
    .on('error', drop)
    .on('line', (request) => {
      if (request === 'leave') {
        drop();
        // The last client hears nothing until we exit, and so knows when the server has gone.
        if (!ending) socket.end();
      } else if (request === 'join') {
        clients.add(socket);
        void reply.then((answer) => ending || socket.write(`${JSON.stringify(answer)}\n`));
      }
    });
  socket.on('error', drop);
}

function endIfUnused(): void {
  if (clients.size === 0 && !process.connected) void end();
}

async function end(): Promise<void> {
  if (ending) return;
  ending = true;
  await server?.stop();
  await lock?.release().catch(() => undefined);
  process.exit(0);
}
