// How any kind of run says where it stands.
import { hint, type Place } from '../../lib/hint.js';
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
export function wayOn({ run, status }: Standing, place: Place): string {
  if (status === 'cancelled') return `Take it up again with: ${hint(place, `resume ${run} --generations N`)}`;
  const isGoing = status === 'running' || status === 'waiting';
  return isGoing
    ? `Follow it with: ${hint(place, `status ${run} --follow`)}`
    : `Go on with: ${hint(place, `resume ${run}`)}`;
}
