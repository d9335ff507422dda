// How any kind of run says where it stands.
import type { RunStatus } from '../../lib/store/run.js';

interface Standing {
  run: string;
  status: RunStatus;
  reason: string | null;
}

export function headingOf({ run, status, reason }: Standing, finished: number): string {
  const verb =
    { failed: 'failed', cancelled: 'was cancelled', completed: 'completed' }[status as string] ?? `is ${status}`;
  const count = `${finished.toLocaleString('en')} generation${finished === 1 ? '' : 's'}`;
  return `${run} ${verb} after ${count}${reason ? `: ${reason}` : '.'}`;
}

/** For a run that has no result yet. */
export function wayOn({ run, status }: Standing): string {
  return isGoing(status) ? `Follow it with: skerry status ${run} --follow` : `Go on with: skerry resume ${run}`;
}

export function isGoing(status: RunStatus): boolean {
  return status === 'running' || status === 'waiting';
}
