// Runs commands that nobody has read. docs/sandbox.md says what is held and what is not.
import { randomUUID } from 'node:crypto';
import { homedir, userInfo } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { messageOf } from '../errors.js';
import { pathFolders } from '../process/path.js';
import { Service } from '../process/service.js';
import { cannotStart, findBubblewrap, type Bubblewrap } from './bubblewrap.js';
import { grantedPath, grantedVariables, withoutValues } from './grants.js';
import type { GuardProcess } from './guard-process.js';
import type { Order } from './launch.js';
import type { Outcome } from './outcome.js';
import { isWithin, realPathOf } from './paths.js';
import { limitSettings, type Limits, type SandboxSettings } from './settings.js';
import { Toolchains, type Toolchain } from './toolchains.js';
import { HOME, isSystem, standIns, systemPaths, viewArguments, type View } from './view.js';
import type { Built } from './working-folder.js';

/** Private places on this machine, which stay out of sight even inside the system's folders or a grant. */
export interface Places {
  /** The folder that holds the runs. */
  records?: string;
  /** Such as the user's own task folder, with its held-out files. An interpreter or a grant inside one is still seen. */
  hidden?: string[];
}

export interface Job {
  /** A program and its arguments. No shell reads them. */
  command: string[];
  /** A folder that is never changed. The command starts in a writable copy of it, at `WORKING_FOLDER`. */
  task?: string;
  /** Texts that are laid over that copy, by relative path. */
  files?: Record<string, string>;
  /** Those of `files` that cannot be executed. */
  notExecutable?: string[];
  /** An empty folder beside `task`. If the command ends with status 0, it gets the working folder's files, with their times. */
  keep?: string;
  /** Whether `task` is what another job kept. All that was made there can be changed again, however large. */
  isBuilt?: boolean;
  /** In place of the sandbox's own time limit. */
  seconds?: number;
  /**
   * Lets the job be a fork of a parent that stays until `close`, for `task` as it is now, and with so many jobs at once.
   * Its `seconds` then leave out what the parent has done.
   */
  warm?: { parallel: number };
}

const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];

/** A user's project that lies inside the system's folders, as /usr/src/app does in many containers. */
const PROJECT_IN_SYSTEM = /^\/usr\/(local\/)?(?!s?bin|lib|include|share|local(\/|$))[^/]/;

/** Evaluations run side by side, and a thread for each core in each of them would only use up the limit on processes. */
const ONE_THREAD = { OMP_NUM_THREADS: '1', OPENBLAS_NUM_THREADS: '1', MKL_NUM_THREADS: '1' };

const guard = new Service<GuardProcess>('lib/sandbox/guard-process.js', { background: true });

/** For a job's `task`. It is removed when this process ends, even by `kill -9`. */
export function temporaryFolder(): Promise<string> {
  return guard.call('temporaryFolder');
}

/** The same folder for all of this user's processes that give the name. It is removed when the last has ended or released it. */
export function sharedFolder(name: string): Promise<string> {
  return guard.call('sharedFolder', name);
}

export function releaseFolder(folder: string): void {
  guard.call('releaseFolder', folder).catch(() => undefined);
}

/** Each `run` is kept apart from all others, and any number may run at once. */
export class Sandbox {
  private readonly view: View;
  private readonly granted: string[];
  private readonly variables: Record<string, string>;
  private readonly toolchains: Toolchains;
  private built?: Promise<Built>;
  /** Under which the guard knows our warm sandboxes, once there may be any. */
  private owner?: string;

  private constructor(
    private readonly settings: SandboxSettings,
    private readonly places: Places,
    private readonly bubblewrap: Bubblewrap,
    private readonly path: string[],
  ) {
    const homes = homeFolders();
    const hidden = [...homes, ...(places.hidden ?? [])];
    const records = ['.', ...settings.allowRead]
      .map((folder) => resolve(folder, '.skerry'))
      .concat(places.records ?? []);
    this.granted = settings.allowRead.map((given) => grantedPath(given, hidden, records));
    const here = process.cwd();
    if (PROJECT_IN_SYSTEM.test(here) && !this.granted.includes(here)) hidden.push(here);
    const shown = [...systemPaths(settings.allowNetwork), bubblewrap.prlimit, bubblewrap.setpriv, ...this.granted];
    this.view = { shown, hidden: [...hidden, ...records] };
    this.variables = grantedVariables(settings.allowEnv);
    this.toolchains = new Toolchains(path, this.variables, homes);
  }

  /** Throws an InputError, which says what to do, unless the grants are sound and a sandbox really starts here. */
  static async open(settings: SandboxSettings, places: Places = {}): Promise<Sandbox> {
    const path = pathFolders();
    const bubblewrap = await findBubblewrap(path);
    const sandbox = new Sandbox(settings, places, bubblewrap, [...path, dirname(process.execPath)]);
    const trial = sandbox.trial({ command: ['/bin/sh', '-c', 'printf ok'] });
    const { stdout, stderr } = await trial.catch((error: unknown) => ({ stdout: '', stderr: messageOf(error) }));
    if (stdout !== 'ok') throw cannotStart(bubblewrap, stderr);
    return sandbox;
  }

  /** Returns once all of the command's processes have gone. Whatever the command does is an outcome, not an error. */
  async run(job: Job): Promise<Outcome> {
    const order = await this.orderFor(job);
    const outcome = await (job.warm && this.settings.warm
      ? guard.call('runWarm', (this.owner ??= randomUUID()), order, job.warm.parallel)
      : guard.call('runCold', order));
    const [stdout, stderr] = [outcome.stdout, outcome.stderr].map((text) => withoutValues(text, this.variables));
    return { ...outcome, stdout, stderr };
  }

  /** Begins a warm job's slow start, ahead of the first such job. */
  async warmUp(job: Job): Promise<void> {
    if (job.warm && this.settings.warm)
      await guard.call('warmUp', (this.owner ??= randomUUID()), await this.orderFor(job), job.warm.parallel);
  }

  /** Ends the parents of warm jobs. They also end with this process. */
  async close(): Promise<void> {
    if (this.owner) await guard.call('release', this.owner).catch(() => undefined);
  }

  /** An overlay needs bubblewrap 0.11, Linux 5.11 and a file system that allows it, so it is tried. */
  private async wayToShow(task: string | undefined): Promise<Built> {
    const job = { command: ['/bin/sh', '-c', 'mkdir .skerry-trial && printf ok'], task };
    const trial = await this.trial(job, 'overlay').catch(() => undefined);
    return trial?.stdout === 'ok' ? 'overlay' : 'copy';
  }

  /** With none of the user's tools or limits. */
  private async trial(job: Job, built?: Built): Promise<Outcome> {
    return guard.call('runCold', this.orderOf(job, [], limitSettings.parse({}), built));
  }

  private async orderFor(job: Job): Promise<Order> {
    const limits = { ...this.settings, evalTimeout: job.seconds ?? this.settings.evalTimeout };
    const built = job.isBuilt ? await (this.built ??= this.wayToShow(job.task)) : undefined;
    return this.orderOf(job, await this.toolchains.for(job.command), limits, built);
  }

  private orderOf(
    { command, task, files = {}, notExecutable, keep }: Job,
    tools: Toolchain[],
    limits: Limits,
    built?: Built,
  ): Order {
    return {
      bubblewrap: this.bubblewrap,
      command,
      task: task && resolve(task),
      files,
      notExecutable,
      built,
      keep,
      env: this.environment(tools),
      view: viewArguments({ ...this.view, shown: [...this.view.shown, ...this.pathsOf(tools)] }),
      standIns: standIns(this.settings.allowNetwork),
      network: this.settings.allowNetwork,
      limits,
    };
  }

  /** A hidden folder that is installed as a project would show its held-out files. */
  private pathsOf(tools: Toolchain[]): string[] {
    const hidden = (this.places.hidden ?? []).flatMap((folder) => realPathOf(folder) ?? []);
    const isHidden = (path: string): boolean => hidden.some((folder) => isWithin(realPathOf(path) ?? path, folder));
    return tools.flatMap(({ shown, projects }) => [...shown, ...projects.filter((path) => !isHidden(path))]);
  }

  /** The PATH keeps the user's order, with each folder of shims replaced by the programs behind it. */
  private environment(tools: Toolchain[]): Record<string, string> {
    const path = this.path.flatMap((folder) => [
      ...tools.filter(({ found }) => dirname(found) === join(folder, '.')).map(({ program }) => dirname(program)),
      ...(this.granted.some((grant) => isWithin(folder, grant)) ? [folder] : []),
      ...[realPathOf(folder) ?? ''].filter(isSystem),
    ]);
    return {
      PATH: [...new Set([...path, ...SYSTEM_PATH])].join(':'),
      HOME,
      LANG: 'C.UTF-8',
      // What a program printed before it was killed is the best clue to why.
      PYTHONUNBUFFERED: '1',
      ...ONE_THREAD,
      ...Object.assign({}, ...tools.map(({ env }) => env).reverse()),
      ...this.variables,
    };
  }
}

function homeFolders(): string[] {
  const folders = [homedir()];
  try {
    folders.push(userInfo().homedir);
  } catch {
    // A container's user may have no entry in /etc/passwd.
  }
  // Service accounts have such homes as /bin and /usr/sbin.
  return folders
    .flatMap((folder) => realPathOf(folder) ?? [])
    .filter((folder) => !/^\/(usr\/?)?(s?bin)?$/.test(folder));
}
