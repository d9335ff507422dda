// One sandbox from start to end.
import { closeSync, constants, openSync, unlinkSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { Child } from '../process/child.js';
import { awakeNow } from '../process/clock.js';
import { within } from '../promises.js';
import { isRoot, mapUsers } from './identity.js';
import { keepFolder } from './kept-folder.js';
import { FD, launchOf, STDERR_PIPE, type Order } from './launch.js';
import { Meter } from './meter.js';
import type { Ending, Limit, Outcome } from './outcome.js';
import { MEGABYTE } from './settings.js';
import { bytesCopied, fill, layOut, WORKING_FOLDER } from './working-folder.js';

/** How often the limits are checked. A core fills about 80 MB of fresh memory in this time. */
const METER_MS = 50;
/** Two clocks that are read one after the other differ by less, even on a busy machine. */
const NOTICEABLE_PAUSE_MS = 250;
/** The status that a shell gives a command which SIGKILL ended. */
const KILLED = 128 + 9;

/** Returns once every process of the sandbox has gone. Throws only if the command was never started. */
export async function supervise(order: Order): Promise<Outcome> {
  const { limits } = order;
  const layout = await layOut(order.task, order.files, order.built);
  const { args, inputs } = launchOf(order, layout);
  const sandbox = new SandboxProcess(order.bubblewrap.bwrap, args, inputs, limits.maxOutput * MEGABYTE);
  let meter: Meter | undefined;
  let folder: number | undefined;
  let ending: Ending;
  let seconds: number;
  let wasSuspended: boolean;
  try {
    const root = await sandbox.ready();
    await fill(root, layout);
    meter = new Meter(root);
    // While it is open, the folder outlasts the sandbox.
    if (order.keep) folder = openSync(root + WORKING_FOLDER, 'r');
    const [start, startOnWall] = [awakeNow(), Date.now()];
    const exit = sandbox.start();
    for (;;) {
      const code = await within(METER_MS, exit);
      seconds = (awakeNow() - start) / 1000;
      wasSuspended = Date.now() - startOnWall - 1000 * seconds > NOTICEABLE_PAUSE_MS;
      const late = code === undefined && seconds > limits.evalTimeout;
      const limit: Limit | undefined = sandbox.hasPrintedTooMuch
        ? 'output'
        : (meter.exceeded(limits) ?? (late ? 'time' : undefined));
      if (limit) ending = { kind: 'limit', limit };
      else if (code !== undefined) ending = { kind: 'exit', code };
      else continue;
      break;
    }
  } finally {
    await sandbox.end();
    meter?.close();
  }
  // The last of the output may have come after the status.
  if (sandbox.hasPrintedTooMuch && ending.kind === 'exit') ending = { kind: 'limit', limit: 'output' };
  if (folder !== undefined) {
    const mostBytes = limits.maxScratch * MEGABYTE + bytesCopied(layout);
    const keeping = { from: `/proc/self/fd/${folder}/.`, to: order.keep!, task: order.task, layout, mostBytes };
    try {
      if (ending.kind === 'exit' && ending.code === 0 && !(await keepFolder(keeping)))
        ending = { kind: 'limit', limit: 'scratch' };
    } finally {
      closeSync(folder);
    }
  }
  return { ending, seconds, wasSuspended, ...sandbox.output() };
}

/** A bubblewrap process, and the talk with the sandbox's first process. */
class SandboxProcess {
  private readonly child: Child;
  private readonly closings: Promise<unknown>[] = [];
  private readonly lines: AsyncIterator<string>;
  private readonly printed: [stdout: Buffer[], stderr: Buffer[]] = [[], []];
  private init?: number;

  constructor(
    bwrap: string,
    args: string[],
    inputs: Buffer[],
    private bytesLeft: number,
  ) {
    const pipes = Array.from({ length: FD.inputs + inputs.length - 1 }, () => 'pipe' as const);
    this.child = new Child(bwrap, args, { cwd: '/', env: {}, stdio: ['ignore', ...pipes] });
    inputs.forEach((bytes, index) => this.child.pipe(FD.inputs + index).end(bytes));
    this.lines = createInterface(this.child.pipe(FD.control))[Symbol.asyncIterator]();
    this.printed.forEach((chunks, index) => this.collect(this.child.pipe(1 + index), chunks));
  }

  get hasPrintedTooMuch(): boolean {
    return this.bytesLeft < 0;
  }

  /** Gives the path by which we reach the sandbox's root. */
  async ready(): Promise<string> {
    const info = await text(this.child.pipe(FD.info));
    if (info) {
      this.init = (JSON.parse(info) as { 'child-pid': number })['child-pid'];
      if (isRoot()) mapUsers(this.init);
    }
    this.child.pipe(FD.usersMapped).end();
    if ((await this.nextLine()) === undefined) {
      await this.end();
      throw this.child.exit?.error ?? new Error(this.output().stderr.trim() || 'bubblewrap ended without a word');
    }
    // If the machine itself runs out of memory, the kernel takes these processes first.
    writeFileSync(`/proc/${this.init}/oom_score_adj`, '1000');
    const root = `/proc/${this.init}/root`;
    const fd = openSync(root + STDERR_PIPE, constants.O_RDONLY | constants.O_NONBLOCK);
    this.collect(new Socket({ fd, writable: false }), this.printed[1]);
    unlinkSync(root + STDERR_PIPE);
    return root;
  }

  /** Gives the command's status. */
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
    await Promise.all([this.child.closed, ...this.closings]);
  }

  output(): { stdout: string; stderr: string } {
    const [stdout, stderr] = this.printed.map((chunks) => Buffer.concat(chunks).toString());
    return { stdout, stderr };
  }

  private collect(stream: Readable, chunks: Buffer[]): void {
    this.closings.push(new Promise((resolve) => stream.on('close', resolve)));
    stream.on('data', (chunk: Buffer) => {
      if (this.bytesLeft > 0) chunks.push(chunk.subarray(0, this.bytesLeft));
      this.bytesLeft -= chunk.length;
    });
  }

  private nextLine(): Promise<string | undefined> {
    return this.lines.next().then(
      ({ value }) => value as string | undefined,
      () => undefined,
    );
  }
}
