// A sandbox that stays, in which a parent does a slow start once. Each evaluation is a fork in a cell of its own.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import { z } from 'zod';
import { shippedFile } from '../../process/compiled.js';
import { allFinished } from '../../promises.js';
import { linesOf, SandboxProcess } from '../enclosure.js';
import { processLimit, scratchLimit, type Order } from '../launch.js';
import { Meter } from '../meter.js';
import { describeEnding, type Outcome } from '../outcome.js';
import { Printed } from '../printed.js';
import { MEGABYTE } from '../settings.js';
import { heldTo, supervise } from '../supervision.js';
import { systemCallFilter } from '../system-calls.js';
import { layOut, type Layout } from '../working-folder.js';
import { Cell, type CellOrder, type Keeper } from './cell.js';
import { scriptIn } from './script.js';

/** How much the parent loads: an OpenEvolve evaluator, a script's libraries, or nothing, in which case it runs any command. */
export type Depth = 'evaluator' | 'libraries' | 'nothing';

const OURS = '/.skerry';
const DOOR = '/dev/shm/.skerry-door';
/** A parent should be idle, so it is looked at only now and then. */
const IDLE_METER_MS = 1000;

/** What a start has left: a digest of the evaluator's variables and files, and one of each random generator. */
const report = z.object({ pid: z.int(), state: z.string(), generators: z.array(z.string()) });
type Report = z.output<typeof report>;

export class WarmSandbox implements Keeper {
  proc = '';
  door = '';
  isClosed = false;
  hasServed = false;
  private readonly sandbox: SandboxProcess;
  private readonly nextLine: () => Promise<string | undefined>;
  private meter?: Meter;
  private watch?: NodeJS.Timeout;
  private printedAtStart?: Pick<Outcome, 'stdout' | 'stderr'>;

  private constructor(
    private readonly order: Order,
    private readonly depth: Depth,
    private readonly layout: Layout,
    parallel: number,
  ) {
    const python = depth === 'nothing' ? 'python3' : scriptIn(order.command)![0];
    const standIns = { ...order.standIns, ...ourPython() };
    this.sandbox = new SandboxProcess({ ...order, command: [python, `${OURS}/keeper.py`], standIns }, layout, parallel);
    this.nextLine = linesOf(this.sandbox.lineToKeeper);
  }

  /**
   * Throws if the machine refuses, or if forks would differ from new processes. To learn what a start draws afresh
   * each time, a twin makes the same start and is compared.
   */
  static async open(order: Order, depth: Depth, parallel: number): Promise<WarmSandbox> {
    const layout = await layOut({ ...order, files: {} });
    const loadTwin = async (): Promise<Report> => {
      const twin = new WarmSandbox(order, depth, layout, parallel);
      return twin.load(true).finally(() => twin.close());
    };
    const warm = new WarmSandbox(order, depth, layout, parallel);
    try {
      const other = depth === 'nothing' ? undefined : loadTwin();
      // There may be memory for only one.
      if (parallel === 1) await other;
      const [own, twin = own] = await allFinished([warm.load(false), ...(other ? [other] : [])]);
      if (own.state !== twin.state) throw new Error('Two starts differ.');
      await warm.serve(own.generators.filter((digest) => twin.generators.includes(digest)));
      return warm;
    } catch (error) {
      await warm.close();
      throw error;
    }
  }

  /** Throws if the cell could not be made, or was lost. */
  async run(order: Order): Promise<Outcome> {
    const own = await layOut({ ...order, task: undefined });
    if (this.isClosed) throw new Error('The warm sandbox has ended.');
    const cellOrder: CellOrder = {
      command: this.depth === 'nothing' ? order.command : scriptIn(order.command)!,
      files: [...own].map(([path, entry]) =>
        entry.kind === 'content' ? [path, entry.content, entry.executable] : [path, null, true],
      ),
      scratchBytes: scratchLimit(order.limits, own),
    };
    const printed = new Printed(order.limits.maxOutput * MEGABYTE, this.printedAtStart);
    const layout = order.keep ? new Map([...this.layout, ...own]) : own;
    const outcome = await supervise(new Cell(this, cellOrder, layout, printed), order);
    this.hasServed = true;
    return outcome;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.watch);
    this.meter?.close();
    this.meter = undefined;
    await this.sandbox.end();
  }

  private async load(isTwin: boolean): Promise<Report> {
    const { command, network, built, limits } = this.order;
    const root = await this.sandbox.ready();
    this.meter = new Meter(root);
    // Its command ends only if something is wrong.
    void this.sandbox.start().then(() => this.close());
    const answer = await this.ask({
      script: this.depth === 'nothing' ? null : scriptIn(command)![1],
      depth: this.depth,
      isTwin,
      network,
      isOverlay: built === 'overlay',
      processes: processLimit(limits) ?? null,
      filter: systemCallFilter().toString('hex'),
      cellFilter: systemCallFilter('user namespaces').toString('hex'),
      door: DOOR,
    });
    const loaded = report.parse(JSON.parse(answer));
    const keeper = `${root}/proc/${loaded.pid}/root`;
    [this.proc, this.door] = [`${keeper}/proc`, keeper + DOOR];
    return loaded;
  }

  private async serve(seeded: string[]): Promise<void> {
    await this.ask({ seeded });
    await breathe();
    this.printedAtStart = this.sandbox.printed.text();
    this.watch = setInterval(() => {
      if (this.meter?.exceeded(this.order.limits)) void this.close();
    }, IDLE_METER_MS);
  }

  /** The keeper has the limits of an evaluation while it works on its answer. */
  private async ask(message: object): Promise<string> {
    let answer: string | undefined;
    const meter = { exceeded: (limits: Order['limits']) => this.meter?.exceeded(limits) };
    const { ending } = await heldTo(this.order.limits, meter, this.sandbox.printed, async () => {
      this.sandbox.lineToKeeper.write(`${JSON.stringify(message)}\n`);
      answer = await this.nextLine();
      return 0;
    });
    if (ending.kind === 'limit') throw new Error(`It ${describeEnding(ending, this.order.limits)}.`);
    if (answer === undefined) throw new Error(this.sandbox.printed.text().stderr);
    return answer;
  }
}

function ourPython(): Record<string, string> {
  const folder = shippedFile('lib/sandbox/python');
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.py'));
  return Object.fromEntries(paths.map((path) => [`${OURS}/${path}`, readFileSync(join(folder, path), 'utf8')]));
}
