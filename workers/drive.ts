// Starts a run or takes it up again, and sees it through, on this machine or on a cluster.
import { describeChoice, recordOf } from '../lib/devices/choice.js';
import type { DeviceSettings } from '../lib/devices/settings.js';
import { InputError } from '../lib/errors.js';
import { splitHomeToWrite, type Home, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { mapFiles } from '../lib/promises.js';
import { searchOf, type ResultOf, type RunKind, type RunResult } from '../lib/searches/registry.js';
import { discardReport, leaveReport } from '../lib/searches/report-file.js';
import { Run } from '../lib/store/run.js';
import { hasEnded, resultOf } from './following.js';
import { LocalRunner } from './local-runner.js';
import { readyDevice } from './run-device.js';
import type { Runner } from './runner.js';

export interface NewRun {
  plan: unknown;
  generations: number;
  lag?: number;
  /** The start of its name, if the user gave none. */
  stem: string;
}

/** The settings that were given to `resume`. A kind may add its own. */
type Changes = { generations?: number } & DeviceSettings;

/** Plans a run, records it and drives it. A name that cannot be used is refused before any work is spent on the plan. */
export async function start<Kind extends RunKind, Options extends HomeOptions & { name?: string }>(
  kind: Kind,
  options: Options,
  watcher: Watcher,
  planRun: (home: Home, settings: Omit<Options, keyof HomeOptions | 'name'>) => Promise<NewRun>,
): Promise<ResultOf<Kind>> {
  const [home, { name, ...settings }] = splitHomeToWrite<HomeOptions & { name?: string }>(options);
  if (name !== undefined) await Run.checkName(home.store, name);
  const { stem, ...planned } = await planRun(home, settings as Options);
  const run = await Run.create(home.store, { name, stem }, { kind, ...planned });
  return (await drive(home, run, watcher)) as ResultOf<Kind>;
}

/** Drives a run until it ends or is paused. `resumed` is absent for a new run, whose plan has announced its device. */
export function drive(home: Home, run: Run, watcher: Watcher, resumed?: Changes): Promise<RunResult> {
  const { device, gpuMemory, ...changes } = resumed ?? {};
  return withRunner(home, async (runner) => {
    const lock = await runner.claim(run);
    let hasWork: boolean;
    try {
      const moved =
        (device ?? gpuMemory) ? await readyDevice(run, { device, gpuMemory }, watcher.onDownload) : undefined;
      await change(run, changes);
      if (moved) await run.note({ device: recordOf(moved) });
      hasWork = !hasEnded(await run.state()) && !watcher.signal?.aborted;
      if (hasWork) await discardReport(home, run.name);
      const choice = hasWork && resumed && (moved ?? (await readyDevice(run, {}, watcher.onDownload)));
      if (choice) watcher.onNote?.(describeChoice(choice));
      if (hasWork && !watcher.detach) {
        watcher.onStart?.(run.name);
        await runner.drive(run, watcher);
      }
    } finally {
      await lock.release();
    }
    if (hasWork && watcher.detach) await runner.detach([run], watcher);
    const result = await resultOf(runner, run);
    await leaveReport(home, [result], watcher);
    return result;
  });
}

/** Cancels a run, and drives it once more to score its best result. */
export async function windUp(home: Home, run: Run, watcher: Watcher): Promise<RunResult> {
  const state = await run.state();
  if (!hasEnded(state)) {
    await run.cancel();
    watcher.onNote?.(`Cancelling ${run.name}${state.finished > 0 ? ', and scoring its best result' : ''}.`);
    await withRunner(home, (runner) => runner.halt(run));
  }
  return drive(home, run, watcher, {});
}

/** Drives new runs in turn. On a cluster, detached ones go side by side. */
export async function driveEach(home: Home, all: Run[], watcher: Watcher): Promise<RunResult[]> {
  if (watcher.detach) {
    return withRunner(home, async (runner) => {
      await runner.detach(all, watcher);
      return mapFiles(all, (run) => resultOf(runner, run));
    });
  }
  const results: RunResult[] = [];
  for (const run of all) results.push(await drive(home, run, watcher));
  if (results.length > 1) await leaveReport(home, results, watcher);
  return results;
}

/** Records the changes, and lifts a pause or a failure. Only a change lifts a cancel. */
async function change(run: Run, changes: Changes): Promise<void> {
  const state = await run.state();
  // The result needs every summary, so a damaged one is named before any more work is paid for.
  await run.summaries(state.finished);
  const generations = changes.generations ?? state.generations;
  if (generations < state.finished) {
    throw new InputError(
      `${run.name} has finished ${state.finished} generations, so its total cannot be ${generations}.`,
    );
  }
  if (Object.keys(changes).length > 0) {
    const news = (await searchOf(run).resume?.change(run, state, changes)) ?? { generations };
    await run.note({ ...news, cancelledAt: undefined });
  } else if (state.isPaused || state.failure !== undefined) {
    await run.note({});
  }
}

export async function withRunner<T>(home: Home, work: (runner: Runner) => Promise<T>): Promise<T> {
  const runner: Runner =
    home.store.location === undefined
      ? new LocalRunner(home)
      : new (await import('./cluster/runner.js')).ClusterRunner(home);
  try {
    return await work(runner);
  } finally {
    await runner.close?.();
  }
}
