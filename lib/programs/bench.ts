// A test bench: an evaluator with its files, ready to measure programs in the sandbox.
import { rmSync } from 'node:fs';
import { mkdir, mkdtemp } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { isAbsolute, join } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Home } from '../home.js';
import { overlayOf, withAliases, type Files, type Program } from './codebase/program.js';
import type { Task } from './folder.js';
import { failure, type Failure, type Measurement } from './measurement.js';
import type { Outcome } from '../sandbox/outcome.js';
import { releaseFolder, Sandbox, sharedFolder, temporaryFolder, type Job } from '../sandbox/sandbox.js';
import type { SandboxSettings } from '../sandbox/settings.js';
import { MOST_PARALLEL } from './settings.js';
import type { TaskFile } from './snapshot.js';
import { Builds, changedFiles, removeFolder, type Build } from './stages/builds.js';
import { endOf, EXITED, isWatched, withFailingExits } from './stages/end.js';
import { copyTask, setUp, type Ground } from './stages/ground.js';
import type { Stage } from './stages/stage.js';
import { merged, subjectOf, verdictOf } from './stages/verdict.js';

export interface Setup {
  task: Task;
  /** Where the task's folder was. Evaluations do not see it there. */
  folder: string;
  sandbox: SandboxSettings;
  parallel?: number;
  /** Of a task with a setup. A run's processes share one under this name, and no other run gets it, as tools may have changed. */
  setupId?: string;
}

/** Which of a task's evaluators. */
export type Side = 'search' | 'held-out';

/** A warm evaluation may be a fork of a parent that has done the slow start. A cold one is a new process. */
export type Start = 'warm' | 'cold';

type Place = Omit<Job, 'command'>;

/** An evaluation is repeated if the machine was suspended during it, but not for ever. */
const MAX_TRIES = 3;
/** No compiler, interpreter or shell takes this. */
const NONSENSE = ')( \0 not a program\n';

/** The folder that holds the runs, which neither a task's copy nor an evaluation may take in. */
export function recordsFolderOf({ folder, store: { location } }: Home): string {
  return location !== undefined && isAbsolute(location) ? location : folder;
}

export function stagesOn(task: Task, side: Side): Stage[] {
  if (side === 'search') return task.stages ?? [{ command: task.command }];
  return task.heldOutStages ?? (task.heldOutCommand ? [{ command: task.heldOutCommand }] : []);
}

export class Bench {
  private readonly limit: LimitFunction;
  private readonly warm: Job['warm'];
  private readonly builds = new Builds();
  private onOutcome?: (stage: Stage, outcome: Outcome) => void;

  private constructor(
    private readonly setup: Setup,
    private readonly stages: Stage[],
    private readonly sandbox: Sandbox,
    private readonly ground: Ground | Failure,
    private readonly folders: { own: string; shared?: string },
    private readonly executables: Set<string>,
    private readonly startOf: (path: string) => string,
  ) {
    const parallel = setup.parallel ?? Math.min(MOST_PARALLEL, availableParallelism());
    this.limit = pLimit(parallel);
    this.warm = { parallel };
  }

  /** If the task's setup fails, so does every measurement. */
  static async open(setup: Setup, side: Side, files: TaskFile[], records: string): Promise<Bench> {
    const { task, setupId } = setup;
    const sandbox = await Sandbox.open(setup.sandbox, { records, hidden: [setup.folder] });
    const given = files.filter(({ heldOut }) => !heldOut || side === 'held-out');
    const own = await temporaryFolder();
    const shared = setupId && side === 'search' ? await sharedFolder(setupId) : undefined;
    const ground = await (task.setup
      ? setUp(shared ?? own, task, given, sandbox, setup.sandbox)
      : copyTask(join(own, 'given'), task, given));
    const executables = new Set(given.filter(({ executable }) => executable).map(({ path }) => path));
    const sources = new Map(
      given.filter(({ path }) => path === task.slot).map(({ path, bytes }) => [path, Buffer.from(bytes).toString()]),
    );
    const startOf = (path: string): string => task.sources?.files[path] ?? sources.get(path) ?? '';
    return new Bench(setup, stagesOn(task, side), sandbox, ground, { own, shared }, executables, startOf);
  }

  async measure(program: Program, start: Start = 'warm'): Promise<Measurement> {
    const files = overlayOf(program, this.setup.task.slot);
    const measurement = await this.runStages(files, start);
    const probe = measurement.ok && this.stages.some(({ end }) => end) && withFailingExits(files, this.startOf);
    const probed = probe ? await this.runStages(probe, start) : measurement;
    const ended =
      !probed.ok &&
      probe &&
      probed.kind === 'failed' &&
      this.stages.find(({ name, end }) => end && name === probed.stage);
    return ended ? { ...failure('failed', `${subjectOf(ended)} ${EXITED}`), stage: ended.name } : measurement;
  }

  /** What `measure` gives, and the stages with the ends that they had while it measured the starting program. */
  async learnEnds<T>(program: Program, measure: () => Promise<T>): Promise<[T, Stage[]]> {
    const { task } = this.setup;
    const runs = new Map(this.stages.filter(isWatched).map((stage) => [stage, [] as Outcome[]]));
    this.onOutcome = (stage, outcome) => {
      if (outcome.ending.kind === 'exit' && outcome.ending.code === 0) runs.get(stage)?.push(outcome);
    };
    const result = await measure();
    // One run cannot show what varies. The earlier stages have run cold, so a warm start runs them again.
    if ([...runs.values()].every(({ length }) => length > 0) && [...runs.values()].some(({ length }) => length < 2))
      await this.measure(program, 'warm');
    this.onOutcome = undefined;
    const source = Object.values(task.sources?.files ?? overlayOf(program, task.slot)).join('\n');
    const learnt = (stage: Stage): Stage =>
      runs.get(stage)?.length ? { ...stage, end: endOf(stage, runs.get(stage)!, source) } : stage;
    return [result, this.stages.map(learnt)];
  }

  private async runStages(files: Files, start: Start): Promise<Measurement> {
    const { ground } = this;
    if (!ground.ok) return ground;
    const [first, last] = [this.placeOf(ground, files, start), this.stages.at(-1)!];
    return this.limit(async () => {
      if (this.stages.length === 1) return (await this.run(last, first))!;
      const finish = async ({ folder, readings }: Build): Promise<Measurement> => {
        const verdict = (await this.run(last, placeAfter(first, folder), files))!;
        return verdict.ok ? merged([...readings, [last, verdict]]) : verdict;
      };
      return this.builds.with(JSON.stringify([start, first.files]), () => this.build(first), finish);
    });
  }

  /**
   * The last stage's measurement after nonsense has replaced a program's files, and all that the earlier stages make anew
   * when those files change. If that is as good as the program's own, the stage never runs a candidate.
   */
  async measureWithout(own: Files): Promise<Measurement> {
    const { ground } = this;
    if (!ground.ok) return ground;
    const first = this.placeOf(ground, own, 'cold');
    const build = this.stages.slice(0, -1).some(({ keep }) => keep !== false) ? await this.build(first) : undefined;
    if (build && !build.ok) return build;
    const paths = [
      ...Object.keys(first.files!),
      ...(build?.folder ? await changedFiles(build.folder, ground.task) : []),
    ];
    const spoilt = Object.fromEntries(paths.map((path) => [path, NONSENSE]));
    return (await this.run(this.stages.at(-1)!, { ...ground, files: spoilt }))!;
  }

  async warmUp(): Promise<void> {
    if (this.ground.ok) await this.sandbox.warmUp(jobOf(this.stages[0], this.placeOf(this.ground, {}, 'warm')));
  }

  close(): void {
    void this.sandbox.close();
    rmSync(this.folders.own, { recursive: true, force: true });
    if (this.folders.shared) releaseFolder(this.folders.shared);
  }

  /** Of several files, each has the mode that it will have after the patch. */
  private placeOf(ground: Ground, own: Files, start: Start): Place {
    const { aliases, sources } = this.setup.task;
    const files = withAliases(own, aliases);
    const notExecutable = sources && Object.keys(files).filter((path) => !this.executables.has(path));
    return { ...ground, files, notExecutable, warm: start === 'warm' ? this.warm : undefined };
  }

  /** Runs all stages but the last. Each has a new sandbox, with the files that were last kept. */
  private async build(first: Place): Promise<Build | Failure> {
    const readings: Build['readings'] = [];
    let folder: string | undefined;
    for (const stage of this.stages.slice(0, -1)) {
      const keep = stage.keep === false ? undefined : await mkdtemp(join(this.folders.own, 'stage-'));
      const verdict = await this.run(stage, { ...placeAfter(first, folder), keep }, first.files);
      if (keep) await removeFolder(folder);
      folder = keep ?? folder;
      if (verdict && !verdict.ok) return removeFolder(folder).then(() => verdict);
      if (verdict) readings.push([stage, verdict]);
    }
    return { ok: true, folder, readings };
  }

  private async run(stage: Stage, place: Place, files = place.files): Promise<Measurement | undefined> {
    const job = jobOf(stage, place);
    let outcome = await this.sandbox.run(job);
    // The evaluator's own clocks and timeouts have counted the suspension.
    for (let tries = 1; outcome.wasSuspended && tries < MAX_TRIES; tries++) {
      if (job.keep) await removeFolder(job.keep).then(() => mkdir(job.keep!));
      outcome = await this.sandbox.run(job);
    }
    this.onOutcome?.(stage, outcome);
    return verdictOf(stage, outcome, this.setup.sandbox, files);
  }
}

/** Only files that all candidates share have a warm parent. */
function placeAfter(first: Place, kept: string | undefined): Place {
  return kept ? { task: kept, isBuilt: true } : first;
}

/** A stage that is timed includes its start. */
function jobOf({ command, timeout, score }: Stage, place: Place): Job {
  return { ...place, command, seconds: timeout, warm: score === 'time' ? undefined : place.warm };
}
