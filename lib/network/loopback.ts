// Ports that only this machine can reach.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server } from 'node:net';
import { hasCode } from '../errors.js';

export const LOOPBACK = '127.0.0.1';

/** The system answers at once, even for a listener that is busy or suspended, unless that listener's queue is full. */
const ANSWER_MS = 3000;

/** Gives the port, which the system chooses if none is asked for. */
export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

/** Only a refusal shows that nothing listens. */
export function isListening(port: number): Promise<boolean> {
  const socket = connect({ port, host: LOOPBACK, timeout: ANSWER_MS });
  return new Promise<boolean>((resolve) => {
    socket.on('connect', () => resolve(true));
    socket.on('timeout', () => resolve(true));
    socket.on('error', (error) => resolve(!hasCode(error, 'ECONNREFUSED')));
  }).finally(() => socket.destroy());
}

export async function isFree(port: number): Promise<boolean> {
  const server = createServer((socket) => socket.destroy());
  try {
    await listen(server, port);
  } catch {
    return false;
  }
  await once(server.close(), 'close');
  return true;
}
