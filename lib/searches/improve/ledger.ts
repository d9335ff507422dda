// A run's measurements. Each is taken once and stored, whichever island, try or process asks for it.
import { PermanentError } from '../../errors.js';
import { shortHash } from '../../hash.js';
import type { Home } from '../../home.js';
import type { Records } from '../../store/records.js';
import { Bench, recordsFolderOf, type Side, type Start } from '../../programs/bench.js';
import { CONTAINED, type Measurement, type Reading } from '../../programs/measurement.js';
import type { ImproveRun } from './records.js';
import { identityOf, type Program } from '../../programs/codebase/program.js';
import { loadFiles } from '../../programs/snapshot.js';
import { unlessBehind } from '../../programs/stages/cascade.js';

const recordsOf = (run: ImproveRun, side: Side): Records => run.records.at(`measurements/${side}`);
const keyOf = (program: Program, name: string): string => `${shortHash(identityOf(program))}-${name}`;

/** The readings from which the search took a program's score: those after its first, if it had any. */
export async function repeatedReadings(run: ImproveRun, program: Program): Promise<Reading[]> {
  const find = (_: unknown, index: number): Promise<Measurement | undefined> =>
    recordsOf(run, 'search').find<Measurement>(keyOf(program, `${index + 1}`));
  const found = await Promise.all(Array.from({ length: run.plan.repeats }, find));
  return found.filter((measurement): measurement is Reading => measurement?.ok === true);
}

export class Ledger {
  private readonly pending = new Map<string, Promise<Measurement>>();
  private bench?: Promise<Bench>;
  private check?: Promise<void>;

  constructor(
    private readonly home: Home,
    private readonly run: ImproveRun,
    private readonly side: Side,
    private readonly start: Start,
  ) {}

  /** `name` tells apart the measurements of one program. */
  measure(program: Program, name: string): Promise<Measurement> {
    const [key, records] = [keyOf(program, name), recordsOf(this.run, this.side)];
    const measurement =
      this.pending.get(key) ?? records.once(key, () => this.take(program)).finally(() => this.pending.delete(key));
    this.pending.set(key, measurement);
    return measurement;
  }

  /** A failure comes again with the first measurement. */
  async warmUp(): Promise<void> {
    await (this.bench ??= this.open(this.side)).then(
      (bench) => bench.warmUp(),
      () => (this.bench = undefined),
    );
  }

  async close(): Promise<void> {
    (await this.bench?.catch(() => undefined))?.close();
  }

  private async take(program: Program): Promise<Measurement> {
    try {
      const bench = await (this.bench ??= this.open(this.side));
      const measurement = await bench.measure(program, this.start);
      if (!measurement.ok && !(measurement.kind in CONTAINED)) await (this.check ??= this.checkMachine(bench));
      return unlessBehind(this.run.plan.base, measurement);
    } catch (error) {
      // The next try starts afresh.
      this.bench = this.check = undefined;
      throw error;
    }
  }

  private async open(side: Side): Promise<Bench> {
    const { plan } = this.run;
    const files = await loadFiles(this.home.store, plan.files, side === 'held-out');
    return Bench.open(plan, side, files, recordsFolderOf(this.home));
  }

  /**
   * A run may be resumed where an interpreter or a package is missing. Its candidates must not be blamed for that.
   * Only the search's evaluator is known to have worked, so a held-out one that never did cannot hold up the result.
   */
  private async checkMachine(own: Bench): Promise<void> {
    const { program } = this.run.plan.base;
    const bench = this.side === 'search' ? own : await this.open('search');
    const again = await bench
      .measure(program, this.start)
      .then((first) => (first.ok ? first : bench.measure(program, 'cold')))
      .finally(() => bench !== own && bench.close());
    if (again.ok) return;
    throw new PermanentError(
      `The evaluator no longer scores the starting program here. Give this machine what the run began with, such as its virtual environment, and resume. ${again.reason}`,
    );
  }
}
