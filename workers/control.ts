// Operations on runs of any kind.
import { z } from 'zod';
import { resumableSettings } from '../lib/coevo/run/settings.js';
import { InputError, PermanentError } from '../lib/errors.js';
import { openHome, splitHome, type Home, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { parseSettings } from '../lib/settings.js';
import { Run, type RunKind, type RunState, type RunStatus } from '../lib/store/run.js';
import { isLocked, tryLock } from './lock.js';
import { searchOf, type Changes, type RunResult } from './searches.js';

export const resumeSettings = z.strictObject({
  ...resumableSettings.shape,
  generations: z.int().min(1).max(1e6).optional().describe('a new total, which extends a finished run'),
});
export type ResumeOptions = z.input<typeof resumeSettings> & HomeOptions;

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
  const [home, given] = splitHome(options);
  const changes = parseSettings(resumeSettings, given);
  return drive(home, await Run.open(home.store, name), watcher, changes);
}

export async function status(name: string, options: HomeOptions = {}): Promise<RunResult> {
  const home = openHome(options);
  return resultOf(home, await Run.open(home.store, name));
}

/** Oldest first. */
export async function runs(options: HomeOptions = {}): Promise<RunList> {
  const home = openHome(options);
  const list: RunList = { runs: [], unreadable: [] };
  for (const name of await Run.names(home.store)) {
    try {
      list.runs.push(await listingOf(home, await Run.open(home.store, name)));
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      list.unreadable.push({ run: name, reason: error.message });
    }
  }
  list.runs.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  return list;
}

async function listingOf(home: Home, run: Run): Promise<RunListing> {
  const state = await run.state();
  return {
    run: run.name,
    kind: run.header.kind,
    status: await statusOf(home, run, state),
    createdAt: run.header.createdAt,
    finished: state.finished,
    generations: state.generations,
    best: (await searchOf(run).progress(run, state)).best || null,
  };
}

export async function drive(home: Home, run: Run, watcher: Watcher, changes: Changes = {}): Promise<RunResult> {
  const lock = await tryLock(home.folder, lockOf(run));
  if (!lock) throw new InputError(`Another command is running ${run.name}. See it with "skerry status ${run.name}".`);
  try {
    const state = await run.state();
    // The result needs every summary, so a damaged one is named before any more work is paid for.
    await run.summaries(state.finished);
    const generations = changes.generations ?? state.generations;
    if (generations < state.finished) {
      throw new InputError(
        `${run.name} has finished ${state.finished} generations, so its total cannot be ${generations}.`,
      );
    }
    const hasChanges = Object.keys(changes).length > 0;
    const news = hasChanges ? await searchOf(run).change(run, state, changes) : {};
    if (hasChanges || state.failure !== undefined) await run.note(news);
    if (!(await run.state()).isComplete && !watcher.signal?.aborted) {
      watcher.onStart?.(run.name);
      // Loaded only here, since Temporal takes longer to import than `status` takes to run.
      const { driveLocally } = await import('./local-run.js');
      await driveLocally(home, run, watcher);
    }
  } finally {
    await lock.release();
  }
  return resultOf(home, run);
}

async function resultOf(home: Home, run: Run): Promise<RunResult> {
  const state = await run.state();
  return searchOf(run).result(run, state, await statusOf(home, run, state));
}

async function statusOf(home: Home, run: Run, { isComplete, failure }: RunState): Promise<RunStatus> {
  if (isComplete) return 'completed';
  if (await isLocked(home.folder, lockOf(run))) return 'running';
  return failure === undefined ? 'paused' : 'failed';
}

function lockOf(run: Run): string {
  return `run ${run.header.id}`;
}
