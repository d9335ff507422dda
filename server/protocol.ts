/** What a command and its home's supervisor share. They talk over the port of the supervisor's lock, a line at a time. */
import { join } from 'node:path';
import { LOOPBACK } from '../lib/network/loopback.js';

export const NAMESPACE = 'default';

/** `join` keeps the server up until `leave` or the end of the connection. */
export type Request = 'join' | 'leave';

/** The answer to `join`, sent once the server is ready or has failed. */
export type Reply = { port: number } | { error: string };

/** The supervisor's one argument. */
export interface Assignment {
  home: string;
  binary: string;
  /** The port that running commands expect, when a server is being replaced. */
  port?: number;
}

export interface ServerAddress {
  /** host:port, for a Temporal client. */
  address: string;
  namespace: string;
  /** The UI's origin, with no path. */
  uiUrl: string;
}

/** A server takes five ports in a row. `ui` and `http` are gates, with Temporal's own servers behind them. */
export function portsFrom(port: number): Record<'grpc' | 'ui' | 'http' | 'innerUi' | 'innerHttp', number> {
  return { grpc: port, ui: port + 1, http: port + 2, innerUi: port + 3, innerHttp: port + 4 };
}

export function addressAt(port: number): ServerAddress {
  const { grpc, ui } = portsFrom(port);
  return { address: `${LOOPBACK}:${grpc}`, namespace: NAMESPACE, uiUrl: `http://${LOOPBACK}:${ui}` };
}

export function serverFolder(home: string): string {
  return join(home, 'server');
}

export function supervisorLock(home: string): string {
  return join(serverFolder(home), 'lock');
}
