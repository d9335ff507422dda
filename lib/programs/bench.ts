// A test bench: an evaluator with its files, ready to measure programs in the sandbox.
import { rmSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { PermanentError } from '../errors.js';
import type { Home } from '../home.js';
import { overlayOf, withAliases, type Program } from './codebase/program.js';
import type { Task } from './folder.js';
import { measurementOf, type Measurement } from './measurement.js';
import { isWithin } from '../sandbox/paths.js';
import { Sandbox, temporaryFolder } from '../sandbox/sandbox.js';
import type { SandboxSettings } from '../sandbox/settings.js';
import { MOST_PARALLEL } from './settings.js';
import type { TaskFile } from './snapshot.js';

export interface Setup {
  task: Task;
  /** Where the task's folder was. Evaluations do not see it there. */
  folder: string;
  sandbox: SandboxSettings;
  parallel?: number;
}

/** Which of a task's evaluators. */
export type Side = 'search' | 'held-out';

/** An evaluation is repeated if the machine was suspended during it, but not for ever. */
const MAX_TRIES = 3;

/** The folder that holds the runs, which neither a task's copy nor an evaluation may take in. */
export function recordsFolderOf({ folder, store: { location } }: Home): string {
  return location !== undefined && isAbsolute(location) ? location : folder;
}

export class Bench {
  private readonly limit: LimitFunction;

  private constructor(
    private readonly setup: Setup,
    private readonly command: string[],
    private readonly sandbox: Sandbox,
    private readonly copy: string,
  ) {
    this.limit = pLimit(setup.parallel ?? Math.min(MOST_PARALLEL, availableParallelism()));
  }

  static async open(setup: Setup, side: Side, files: TaskFile[], records: string): Promise<Bench> {
    const sandbox = await Sandbox.open(setup.sandbox, { records, hidden: [setup.folder] });
    const command = side === 'search' ? setup.task.command : setup.task.heldOutCommand!;
    const bench = new Bench(setup, command, sandbox, await temporaryFolder());
    for (const { path, bytes, executable, heldOut } of files) {
      if (heldOut && side === 'search') continue;
      const to = join(bench.copy, path);
      // On a cluster, the list comes from whoever can write to the store.
      if (!isWithin(to, bench.copy)) throw new PermanentError(`The task's file ${path} lies outside its folder.`);
      await mkdir(dirname(to), { recursive: true });
      await writeFile(to, bytes, { mode: executable ? 0o755 : 0o644 });
    }
    return bench;
  }

  measure(program: Program): Promise<Measurement> {
    const job = {
      command: this.command,
      task: this.copy,
      files: withAliases(overlayOf(program, this.setup.task.slot), this.setup.task.aliases),
    };
    return this.limit(async () => {
      let outcome = await this.sandbox.run(job);
      // The evaluator's own clocks and timeouts have counted the suspension.
      for (let tries = 1; outcome.wasSuspended && tries < MAX_TRIES; tries++) outcome = await this.sandbox.run(job);
      return measurementOf(outcome, this.setup.sandbox);
    });
  }

  close(): void {
    rmSync(this.copy, { recursive: true, force: true });
  }
}
