// On one machine, a run is going while some command holds its lock.
import { mkdir, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Child } from '../lib/process/child.js';
import { InputError } from '../lib/errors.js';
import { hint } from '../lib/hint.js';
import { PRIVATE_FILE, PRIVATE_FOLDER } from '../lib/home-folder.js';
import type { Home } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import type { Run } from '../lib/store/run.js';
import { hasEnded } from './following.js';
import { isLocked, tryLock, type Lock } from './lock.js';
import type { Runner, Sighting } from './runner.js';

export class LocalRunner implements Runner {
  readonly pollMilliseconds = 250;

  constructor(private readonly home: Home) {}

  async look(run: Run): Promise<Sighting> {
    return { isGoing: await isLocked(this.home.folder, lockOf(run)) };
  }

  async claim(run: Run): Promise<Lock> {
    const lock = await tryLock(this.home.folder, lockOf(run));
    if (lock) return lock;
    throw new InputError(
      `Another command is running ${run.name}. See it with "${hint(this.home.store, `status ${run.name} --follow`)}", or stop it with "${hint(this.home.store, `pause ${run.name}`)}".`,
    );
  }

  async drive(run: Run, watcher: Watcher): Promise<void> {
    // Loaded only here, since Temporal takes longer to import than `status` takes to run.
    const { driveLocally } = await import('./local-run.js');
    await driveLocally(this.home, run, watcher);
  }

  /** One process takes the runs in turn, so that they do not share the memory and the cores. */
  async detach(runs: Run[], { onNote }: Watcher): Promise<void> {
    const path = join(this.home.folder, 'logs', `${runs[0].name}.log`);
    await mkdir(dirname(path), PRIVATE_FOLDER);
    const log = await open(path, 'a', PRIVATE_FILE);
    const child = Child.script('workers/detached.js', [this.home.folder, ...runs.map(({ name }) => name)], {
      detached: true,
      stdio: ['ignore', log.fd, log.fd, 'ipc'],
    });
    const exit = await child.ready().finally(() => log.close());
    if (exit && exit.code !== 0) throw exit.error ?? new Error(`The detached process did not start. See ${path}.`);
    child.release();
    onNote?.(`Detached as process ${child.pid}. Its log is ${path}.`);
  }

  async halt(run: Run): Promise<void> {
    // A run that is cancelled with nothing to score is not driven again, so its workflow is closed here.
    const lock = hasEnded(await run.state()) && (await tryLock(this.home.folder, lockOf(run)));
    if (lock) await this.drive(run, {}).finally(lock.release);
    while ((await this.look(run)).isGoing) await sleep(50);
  }
}

function lockOf(run: Run): string {
  return `run ${run.header.id}`;
}
