// Temporal's HTTP servers answer anyone, so a web page could read the runs through a name that it points at this machine.
import { createServer, request, type IncomingHttpHeaders, type Server } from 'node:http';
import { pipeline } from 'node:stream';
import { listen, LOOPBACK } from '../lib/network/loopback.js';

/** With any port, since a tunnel may bring the UI to another. */
const OWN_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

export interface Target {
  host: string;
  port: number;
  /** Sent in place of the request's own. */
  headers?: IncomingHttpHeaders;
}

/** Listens on a port, and passes on only requests that name this machine and come from no other site's page. */
export async function openGate(port: number, target: Target): Promise<Server> {
  const gate = createServer((incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    if (!isOwn(headers)) {
      return void outgoing.writeHead(403).end(`Only this machine's own pages are served. Use ${LOOPBACK}:${port}.\n`);
    }
    const call = request({ ...target, method, path, headers: { ...headers, ...target.headers }, agent: false });
    call.on('response', (reply) =>
      pipeline(reply, outgoing.writeHead(reply.statusCode!, reply.headers), () => undefined),
    );
    call.on('error', () => outgoing.destroy());
    outgoing.on('close', () => call.destroy());
    incoming.pipe(call);
  });
  await listen(gate, port);
  return gate;
}

function isOwn({ host = '', origin }: IncomingHttpHeaders): boolean {
  return OWN_HOST.test(host) && (origin === undefined || origin === `http://${host}`);
}
