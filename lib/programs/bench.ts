// An evaluator with its files, ready to measure programs in the sandbox.
import { rmSync } from 'node:fs';
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { availableParallelism, tmpdir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Home } from '../home.js';
import { measurementOf, type Measurement } from './measurement.js';
import { Sandbox } from './sandbox/sandbox.js';
import type { SandboxSettings } from './sandbox/settings.js';
import type { TaskFile } from './snapshot.js';
import type { Task } from './task.js';

export interface Setup {
  task: Task;
  /** Where the task's folder was. Evaluations do not see it there. */
  folder: string;
  sandbox: SandboxSettings;
  parallel?: number;
}

/** Which of a task's evaluators. */
export type Side = 'search' | 'held-out';

/** Each evaluation may take as much memory as its limit allows. */
const MOST_PARALLEL = 4;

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
    process.on('exit', this.close);
  }

  static async open(setup: Setup, side: Side, files: TaskFile[], records: string): Promise<Bench> {
    const sandbox = await Sandbox.open(setup.sandbox, { records, hidden: [setup.folder] });
    const command = side === 'search' ? setup.task.command : setup.task.heldOutCommand!;
    const bench = new Bench(setup, command, sandbox, await mkdtemp(join(tmpdir(), 'skerry-task-')));
    for (const { path, bytes, executable, heldOut } of files) {
      if (heldOut && side === 'search') continue;
      await mkdir(dirname(join(bench.copy, path)), { recursive: true });
      await writeFile(join(bench.copy, path), bytes, { mode: executable ? 0o755 : 0o644 });
    }
    return bench;
  }

  measure(program: string): Promise<Measurement> {
    const job = { command: this.command, task: this.copy, files: { [this.setup.task.slot]: program } };
    return this.limit(async () => measurementOf(await this.sandbox.run(job), this.setup.sandbox));
  }

  readonly close = (): void => {
    process.off('exit', this.close);
    rmSync(this.copy, { recursive: true, force: true });
  };
}
