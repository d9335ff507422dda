// The files that each evaluation starts from: a copy of the task, or what its setup made of that copy.
import { existsSync } from 'node:fs';
import { mkdir, rename, utimes, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { PermanentError } from '../../errors.js';
import { makeOnce } from '../../process/lock.js';
import { isWithin } from '../../sandbox/paths.js';
import type { Job, Sandbox } from '../../sandbox/sandbox.js';
import type { Limits } from '../../sandbox/settings.js';
import type { Task } from '../folder.js';
import { failure, type Failure } from '../measurement.js';
import type { TaskFile } from '../snapshot.js';
import { removeFolder } from './builds.js';
import { faultOf } from './verdict.js';

export interface Ground extends Pick<Job, 'isBuilt'> {
  ok: true;
  task: string;
}

/**
 * The program is newer than any product that came with the task, and older than any candidate, even to a tool that reads
 * whole seconds.
 */
const AGE_SECONDS = { program: 30, others: 60 };

export async function copyTask(folder: string, { slot, sources }: Task, files: TaskFile[]): Promise<Ground> {
  const now = Math.floor(Date.now() / 1000);
  await mkdir(folder, { recursive: true });
  for (const { path, bytes, executable } of files) {
    const to = join(folder, path);
    // On a cluster, the list comes from whoever can write to the store.
    if (!isWithin(to, folder)) throw new PermanentError(`The task's file ${path} lies outside its folder.`);
    const isProgram = sources ? Object.hasOwn(sources.files, path) : path === slot;
    const time = now - AGE_SECONDS[isProgram ? 'program' : 'others'];
    await mkdir(dirname(to), { recursive: true });
    await writeFile(to, bytes, { mode: executable || (isProgram && !sources) ? 0o755 : 0o644 });
    await utimes(to, time, time);
  }
  return { ok: true, task: folder };
}

/** Of the processes that share `folder`, one runs the setup and the others wait for it. */
export async function setUp(
  folder: string,
  task: Task,
  files: TaskFile[],
  sandbox: Sandbox,
  limits: Limits,
): Promise<Ground | Failure> {
  const [given, keep, made] = ['given', 'making', 'made'].map((name) => join(folder, name));
  const { command, timeout } = task.setup!;
  let fault: Failure | undefined;
  const make = async (): Promise<void> => {
    await Promise.all([given, keep].map(removeFolder));
    await Promise.all([copyTask(given, task, files), mkdir(keep)]);
    fault = faultOf(
      'The setup',
      task.setup!,
      await sandbox.run({ command, task: given, keep, seconds: timeout }),
      limits,
    );
    if (!fault) await rename(keep, made);
    await removeFolder(given);
  };
  await makeOnce(join(folder, 'lock'), async () => existsSync(made), make);
  // Whichever limit it passed, no candidate is to blame.
  return fault ? failure('crash', fault.reason) : { ok: true, task: made, isBuilt: true };
}
