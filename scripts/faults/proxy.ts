// A stretch of network on loopback that can be cut.
import { connect, createServer, type Socket } from 'node:net';
import { listen, LOOPBACK } from '../../lib/network/loopback.js';

/** A `reset` line drops every connection, and a `silent` one lets nothing through and says nothing. */
export type Cut = 'reset' | 'silent';

export class Proxy {
  /** How many times the line has been used while it was cut. */
  stopped = 0;
  private port = 0;
  private state?: Cut;
  private readonly sockets = new Set<Socket>();
  /** What a silent line holds back. */
  private held: (() => void)[] = [];
  private readonly server = createServer((socket) => this.join(socket));

  private constructor(private readonly target: number) {}

  static async to(port: number): Promise<Proxy> {
    const proxy = new Proxy(port);
    proxy.port = await listen(proxy.server);
    return proxy;
  }

  get address(): string {
    return `${LOOPBACK}:${this.port}`;
  }

  cut(how: Cut): void {
    this.state = how;
    if (how !== 'reset') return;
    this.stopped += this.sockets.size;
    for (const socket of this.sockets) socket.destroy();
  }

  mend(): void {
    this.state = undefined;
    for (const step of this.held.splice(0)) step();
  }

  close(): void {
    this.cut('reset');
    this.server.close();
  }

  private join(near: Socket): void {
    if (this.state === 'reset') {
      this.stopped++;
      return void near.destroy();
    }
    const far = connect(this.target, LOOPBACK);
    this.carry(near, far);
    this.carry(far, near);
  }

  private carry(from: Socket, to: Socket): void {
    const pass = (step: () => void): void => {
      if (this.state !== 'silent') return step();
      this.stopped++;
      this.held.push(step);
    };
    this.sockets.add(from.setNoDelay());
    from.on('error', () => undefined).on('data', (bytes) => pass(() => to.write(bytes)));
    from.on('close', () => {
      this.sockets.delete(from);
      pass(() => to.end());
    });
  }
}
