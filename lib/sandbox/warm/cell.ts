// The place of one evaluation inside a warm sandbox. python/skerry_warm/cell.py is its first process.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { awakeTimeout } from '../../process/clock.js';
import { linesOf, openPipe, type Enclosure } from '../enclosure.js';
import type { Printed } from '../printed.js';
import type { Layout } from '../working-folder.js';

/** A cell is made or ended in milliseconds, or in seconds if it is very large. After this, the keeper is stuck. */
const STUCK_MS = 30_000;

export interface Keeper {
  /** The path by which we reach the warm sandbox's /proc, and that of the socket which it listens on. */
  proc: string;
  door: string;
  close(): Promise<void>;
}

export interface CellOrder {
  command: string[];
  /** Paths with their texts, or with null for a folder. */
  files: [path: string, text: string | null, executable: boolean][];
  scratchBytes: number;
}

/** Unlike a sandbox of its own, it may be lost while the command runs, and then `start` throws. */
export class Cell implements Enclosure {
  private readonly control: Socket;
  private readonly closed: Promise<unknown>;
  private readonly nextLine: () => Promise<string | undefined>;
  private isEnding = false;

  constructor(
    private readonly keeper: Keeper,
    order: CellOrder,
    readonly layout: Layout,
    readonly printed: Printed,
  ) {
    // The keeper takes connections in pairs, and these two are made at once.
    const [control, stdout] = [0, 1].map(() => connect(keeper.door).on('error', () => undefined));
    this.control = control;
    this.closed = once(control, 'close').catch(() => undefined);
    this.nextLine = linesOf(control);
    printed.collect('stdout', stdout);
    control.write(`${JSON.stringify(order)}\n`);
  }

  async ready(): Promise<string> {
    const [, pid, stderr] = /^(\d+) (\d+)$/.exec((await this.unlessStuck(this.nextLine())) ?? '') ?? [];
    if (!pid) throw new Error('No cell was made.');
    this.printed.collect('stderr', openPipe(`${this.keeper.proc}/${pid}/fd/${stderr}`));
    return `${this.keeper.proc}/${pid}/root`;
  }

  async start(): Promise<number> {
    this.control.write('\n');
    const status = await this.nextLine();
    if (status === undefined && !this.isEnding) throw new Error('The cell was lost.');
    return Number(status);
  }

  async end(): Promise<void> {
    this.isEnding = true;
    this.control.end();
    await this.unlessStuck(Promise.all([this.closed, this.printed.closed()]));
  }

  private unlessStuck<T>(work: Promise<T>): Promise<T> {
    return work.finally(awakeTimeout(() => void this.keeper.close(), STUCK_MS));
  }
}
