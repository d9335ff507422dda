// The place where one command runs, and the talk with its first process.
import { constants, openSync, unlinkSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Child } from '../process/child.js';
import { isRoot, mapUsers } from './identity.js';
import { FD, launchOf, STDERR_PIPE, type Order } from './launch.js';
import { Printed } from './printed.js';
import { MEGABYTE } from './settings.js';
import { fill, type Layout } from './working-folder.js';

/** The status that a shell gives a command which SIGKILL ended. */
const KILLED = 128 + 9;

export interface Enclosure {
  readonly layout: Layout;
  readonly printed: Printed;
  /** Gives the path by which we reach its root, with the working folder filled. */
  ready(): Promise<string>;
  /** Gives the command's status. */
  start(): Promise<number>;
  /** Returns once all its processes have gone. */
  end(): Promise<void>;
}

/** Each call gives the next line, or nothing once there can be no more. */
export function linesOf(stream: Readable): () => Promise<string | undefined> {
  const reader = createInterface(stream);
  stream.on('close', () => reader.close());
  const lines = reader[Symbol.asyncIterator]();
  return () =>
    lines.next().then(
      ({ value }) => value as string | undefined,
      () => undefined,
    );
}

export function openPipe(path: string): Socket {
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

/** A sandbox of its own, made by bubblewrap. */
export class SandboxProcess implements Enclosure {
  readonly printed: Printed;
  private readonly child: Child;
  private readonly nextLine: () => Promise<string | undefined>;
  private init?: number;

  constructor(
    order: Order,
    readonly layout: Layout,
    cells?: number,
  ) {
    const { args, inputs } = launchOf(order, layout, cells);
    const isUnused = (descriptor: number): boolean => descriptor === 0 || (descriptor === FD.keeper && !cells);
    const stdio = Array.from({ length: FD.inputs + inputs.length }, (_, at) => (isUnused(at) ? 'ignore' : 'pipe'));
    this.child = new Child(order.bubblewrap.bwrap, args, { cwd: '/', env: {}, stdio });
    inputs.forEach((bytes, index) => this.child.pipe(FD.inputs + index).end(bytes));
    this.nextLine = linesOf(this.child.pipe(FD.control));
    this.printed = new Printed(order.limits.maxOutput * MEGABYTE);
    this.printed.collect('stdout', this.child.pipe(1));
    this.printed.collect('stderr', this.child.pipe(2));
  }

  /** Only a warm sandbox has one. */
  get lineToKeeper(): Socket {
    return this.child.pipe(FD.keeper);
  }

  async ready(): Promise<string> {
    const info = await text(this.child.pipe(FD.info));
    if (info) {
      this.init = (JSON.parse(info) as { 'child-pid': number })['child-pid'];
      if (isRoot()) mapUsers(this.init);
    }
    this.child.pipe(FD.usersMapped).end();
    if ((await this.nextLine()) === undefined) {
      await this.end();
      throw this.child.exit?.error ?? new Error(this.printed.text().stderr.trim() || 'bubblewrap ended without a word');
    }
    // If the machine itself runs out of memory, the kernel takes these processes first.
    writeFileSync(`/proc/${this.init}/oom_score_adj`, '1000');
    const root = `/proc/${this.init}/root`;
    this.printed.collect('stderr', openPipe(root + STDERR_PIPE));
    unlinkSync(root + STDERR_PIPE);
    await fill(root, this.layout);
    return root;
  }

  async start(): Promise<number> {
    this.child.pipe(FD.control).write('\n');
    return Number((await this.nextLine()) ?? KILLED);
  }

  /** Killing the first process kills all the others. Bubblewrap ends last, so its end shows that they have gone. */
  async end(): Promise<void> {
    try {
      if (this.init && !this.child.exit) process.kill(this.init, 'SIGKILL');
    } catch {
      // It has ended by itself.
    }
    await Promise.all([this.child.closed, this.printed.closed()]);
  }
}
