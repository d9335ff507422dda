// Where a run stands, and its progress. Both come from the records, whoever does the work.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Watcher } from '../lib/progress.js';
import { isGoing, type Run, type RunState, type RunStatus } from '../lib/store/run.js';
import type { Runner, Sighting } from './runner.js';
import { kindOf, searchOf, type RunResult } from '../lib/searches/registry.js';

export interface Standing {
  state: RunState;
  status: RunStatus;
  waiting?: string;
}

/** A cancel, or a resume with new settings, leaves a run with no workflow for a moment, so a follower looks again. */
const DOUBTFUL_LOOKS = 3;

export async function standingOf(runner: Runner, run: Run): Promise<Standing> {
  const before = await run.state();
  const seen: Sighting = hasEnded(before) ? { isGoing: false } : await runner.look(run, before);
  if (seen.isGoing) return { state: before, status: seen.waiting ? 'waiting' : 'running', waiting: seen.waiting };
  // Read again, since the run may have ended during the look.
  const state = hasEnded(before) ? before : await run.state();
  if (hasEnded(state)) return { state, status: state.cancelledAt === undefined ? 'completed' : 'cancelled' };
  state.failure ??= seen.failure;
  return { state, status: state.failure === undefined ? 'paused' : 'failed' };
}

/** A run that is cancelled in its first generation ends with no result. */
export function hasEnded({ isComplete, cancelledAt, finished }: RunState): boolean {
  return isComplete || (cancelledAt !== undefined && finished === 0);
}

/** Gives a function that tells the watcher what is new. */
export function reporterOf(run: Run, watcher: Watcher): (state: RunState, waiting?: string) => Promise<void> {
  let noted = 0;
  let waited: string | undefined;
  return async (state, waiting) => {
    const search = searchOf(run);
    const notes = (await search.notes?.(run)) ?? [];
    for (const note of notes.slice(noted)) watcher.onNote?.(note);
    noted = notes.length;
    if (waiting && waiting !== waited) watcher.onNote?.(`${run.name} is waiting: ${waiting}`);
    waited = waiting;
    const progress = await search.progress(run, state);
    if (!watcher.signal?.aborted)
      watcher.onProgress?.(waiting ? { ...progress, stage: 'waiting for a worker' } : progress);
  };
}

/** Reports on a run until it is no longer going, or the watcher has had enough. */
export async function follow(runner: Runner, run: Run, watcher: Watcher): Promise<Standing> {
  const report = reporterOf(run, watcher);
  for (let doubts = 0; ;) {
    const standing = await standingOf(runner, run);
    const { state, status, waiting } = standing;
    if (watcher.signal?.aborted) return standing;
    if (isGoing(standing)) {
      doubts = DOUBTFUL_LOOKS;
      await report(state, waiting);
    } else if (status !== 'paused' || state.isPaused || doubts-- === 0) {
      return standing;
    }
    await sleep(runner.pollMilliseconds, undefined, { signal: watcher.signal }).catch(() => undefined);
  }
}

export async function resultOf(runner: Runner, run: Run): Promise<RunResult> {
  return resultAt(run, await standingOf(runner, run));
}

export function resultAt(run: Run, { state, status, waiting }: Standing): Promise<RunResult> {
  // A result's `reason` is the state's `stop`.
  const stop = waiting ?? (status === 'cancelled' ? undefined : state.stop);
  return kindOf(run).result(run, { ...state, stop }, status) as Promise<RunResult>;
}
