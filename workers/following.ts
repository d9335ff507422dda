// Where a run stands, and its progress. Both come from the records, whoever does the work.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Watcher } from '../lib/progress.js';
import type { Run, RunState, RunStatus } from '../lib/store/run.js';
import type { Runner } from './runner.js';
import { searchOf } from './searches.js';

export interface Standing {
  state: RunState;
  status: RunStatus;
  waiting?: string;
}

/** A cancel, or a resume with new settings, leaves a run with no workflow for a moment. */
const DOUBTFUL_LOOKS = 3;

export async function standingOf(runner: Runner, run: Run): Promise<Standing> {
  const before = await run.state();
  const { isGoing, waiting, failure } = hasEnded(before) ? { isGoing: false } : await runner.look(run, before);
  if (isGoing) return { state: before, status: waiting ? 'waiting' : 'running', waiting };
  // Read again, since the run may have ended during the look.
  const state = hasEnded(before) ? before : await run.state();
  if (hasEnded(state)) return { state, status: state.cancelledAt === undefined ? 'completed' : 'cancelled' };
  state.failure ??= failure;
  return { state, status: state.failure === undefined ? 'paused' : 'failed' };
}

/** A run that is cancelled in its first generation ends with no result. */
export function hasEnded({ isComplete, cancelledAt, finished }: RunState): boolean {
  return isComplete || (cancelledAt !== undefined && finished === 0);
}

/** Gives a function that tells the watcher what is new. */
export function reporterOf(run: Run, watcher: Watcher): (state: RunState, waiting?: string) => Promise<void> {
  const search = searchOf(run);
  let noted = 0;
  let waited: string | undefined;
  return async (state, waiting) => {
    const notes = await search.notes(run);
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
    if (status === 'running' || status === 'waiting') {
      doubts = DOUBTFUL_LOOKS;
      await report(state, waiting);
    } else if (status !== 'paused' || state.isPaused || doubts-- === 0) {
      return standing;
    }
    await sleep(runner.pollMilliseconds, undefined, { signal: watcher.signal }).catch(() => undefined);
  }
}
