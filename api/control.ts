// Operations on runs of any kind.
import { z } from 'zod';
import { resumableSettings } from '../lib/coevo/run/settings.js';
import { only, refuseUnused } from '../lib/conditions.js';
import { describeChoice, recordOf } from '../lib/devices/choice.js';
import { deviceSettings, type DeviceSettings } from '../lib/devices/settings.js';
import { InputError, PermanentError } from '../lib/errors.js';
import { openHome, splitHome, splitHomeToWrite, type Home, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { parseSettings } from '../lib/settings.js';
import { Run, type RunKind, type RunStatus } from '../lib/store/run.js';
import { readEach } from '../lib/store/store.js';
import { OWN_MODEL, runOf } from './conditions.js';
import { follow, hasEnded, standingOf, type Standing } from '../workers/following.js';
import { headlineOf } from '../workers/headline.js';
import { discardReport, leaveReport } from './report-file.js';
import { readyDevice } from '../workers/run-device.js';
import { withRunner, type Runner } from '../workers/runner.js';
import { searchOf, type Changes, type RunResult } from '../workers/searches.js';

export const resumeSettings = z.strictObject({
  ...only(runOf('discover', 'improve'), resumableSettings.shape),
  ...only(OWN_MODEL, deviceSettings.shape),
  generations: z.int().min(1).max(1e6).optional().describe('a new total, which extends a finished or cancelled run'),
});
export type ResumeOptions = z.input<typeof resumeSettings> & HomeOptions;

export const statusSettings = z.strictObject({
  follow: z.boolean().optional().describe('show progress until the run stops; Ctrl-C leaves it going'),
});
export type StatusOptions = z.input<typeof statusSettings> & HomeOptions;

export interface RunListing {
  run: string;
  kind: RunKind;
  status: RunStatus;
  createdAt: string;
  finished: number;
  generations: number;
  best: string | null;
}

export interface RunList {
  runs: RunListing[];
  /** Those with a damaged record, or from a newer version. */
  unreadable: { run: string; reason: string }[];
}

/** Goes on with a run from its records. A run that fails comes back with the status `failed` and a `reason`. */
export async function resume(name: string, options: ResumeOptions = {}, watcher: Watcher = {}): Promise<RunResult> {
  const [home, given] = splitHomeToWrite(options);
  const changes = parseSettings(resumeSettings, given);
  const run = await Run.open(home.store, name);
  const { endpoint, device } = searchOf(run).needs(run, await run.lastEvent());
  const asks = endpoint ? 'server' : device && 'local';
  refuseUnused(resumeSettings, given, { kind: run.header.kind, asks, device: changes.device ?? device?.device });
  return drive(home, run, watcher, changes);
}

export async function status(name: string, options: StatusOptions = {}, watcher: Watcher = {}): Promise<RunResult> {
  const [home, given] = splitHome(options);
  const settings = parseSettings(statusSettings, given);
  const run = await Run.open(home.store, name);
  return withRunner(home, async (runner) => {
    if (settings.follow) await follow(runner, run, watcher);
    const result = await resultOf(runner, run);
    // A detached run on a cluster has no other command to see it end.
    if (settings.follow) await leaveReport(home, [result], watcher);
    return result;
  });
}

/** Stops a run that another command, or a cluster, is driving. One that is not going stays as it is. */
export async function pause(name: string, options: HomeOptions = {}): Promise<RunResult> {
  const home = openHome(options);
  const run = await Run.open(home.store, name);
  return withRunner(home, async (runner) => {
    const { status } = await standingOf(runner, run);
    if (status === 'running' || status === 'waiting') {
      await run.note({ isPaused: true });
      await runner.halt(run);
    }
    const result = await resultOf(runner, run);
    if (result.status === 'paused') await leaveReport(home, [result], {});
    return result;
  });
}

/** Ends a run at its last finished generation, and scores its best result as if that had been its total. */
export async function cancel(name: string, options: HomeOptions = {}, watcher: Watcher = {}): Promise<RunResult> {
  const home = openHome(options);
  const run = await Run.open(home.store, name);
  const state = await run.state();
  if (!hasEnded(state)) {
    await run.cancel();
    watcher.onNote?.(`Cancelling ${name}${state.finished > 0 ? ', and scoring its best result' : ''}.`);
    await withRunner(home, (runner) => runner.halt(run));
  }
  return drive(home, run, watcher, {});
}

/** Oldest first. */
export async function runs(options: HomeOptions = {}): Promise<RunList> {
  const home = openHome(options);
  const names = await Run.names(home.store);
  // Side by side, since on a cluster it takes over a second to see that a run is waiting.
  const entries = await withRunner(home, (runner) =>
    readEach(names, async (name) => {
      try {
        return await listingOf(runner, await Run.open(home.store, name));
      } catch (error) {
        if (!(error instanceof PermanentError)) throw error;
        return { run: name, reason: error.message };
      }
    }),
  );
  return {
    runs: entries.filter((entry) => 'kind' in entry).sort((a, b) => a.createdAt.localeCompare(b.createdAt)),
    unreadable: entries.flatMap((entry) => ('kind' in entry ? [] : entry)),
  };
}

async function listingOf(runner: Runner, run: Run): Promise<RunListing> {
  const standing = await standingOf(runner, run);
  const { state } = standing;
  // A finished run's pick need not be the search's last leader, so its line comes from what `status` gives.
  const result = state.isComplete ? await resultAt(run, standing) : undefined;
  return {
    run: run.name,
    kind: run.header.kind,
    status: (result ?? standing).status,
    createdAt: run.header.createdAt,
    finished: state.finished,
    generations: state.generations,
    best: result ? headlineOf(result) : (await searchOf(run).progress(run, state)).best || null,
  };
}

/** A new run has no `resumed`, and its plan has already announced its device. */
export function drive(home: Home, run: Run, watcher: Watcher, resumed?: Changes & DeviceSettings): Promise<RunResult> {
  const { device, gpuMemory, ...changes } = resumed ?? {};
  return withRunner(home, async (runner) => {
    const lock = await runner.claim(run);
    let isDue: boolean;
    try {
      const moved =
        (device ?? gpuMemory) ? await readyDevice(run, { device, gpuMemory }, watcher.onDownload) : undefined;
      await change(run, changes);
      if (moved) await run.note({ device: recordOf(moved) });
      isDue = !hasEnded(await run.state()) && !watcher.signal?.aborted;
      if (isDue) await discardReport(home, run.name);
      const choice = isDue && resumed && (moved ?? (await readyDevice(run, {}, watcher.onDownload)));
      if (choice) watcher.onNote?.(describeChoice(choice));
      if (isDue && !watcher.detach) {
        watcher.onStart?.(run.name);
        await runner.drive(run, watcher);
      }
    } finally {
      await lock.release();
    }
    if (isDue && watcher.detach) await runner.detach([run], watcher);
    const result = await resultOf(runner, run);
    await leaveReport(home, [result], watcher);
    return result;
  });
}

/** Drives new runs in turn. On a cluster, detached ones go side by side. */
export async function driveEach(home: Home, all: Run[], watcher: Watcher): Promise<RunResult[]> {
  if (watcher.detach) {
    return withRunner(home, async (runner) => {
      await runner.detach(all, watcher);
      return readEach(all, (run) => resultOf(runner, run));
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
    await run.note({ ...(await searchOf(run).change(run, state, changes)), cancelledAt: undefined });
  } else if (state.isPaused || state.failure !== undefined) {
    await run.note({});
  }
}

async function resultOf(runner: Runner, run: Run): Promise<RunResult> {
  return resultAt(run, await standingOf(runner, run));
}

function resultAt(run: Run, { state, status, waiting }: Standing): Promise<RunResult> {
  // The results give `stop` as their reason.
  const stop = waiting ?? (status === 'cancelled' ? undefined : state.stop);
  return searchOf(run).result(run, { ...state, stop }, status);
}
