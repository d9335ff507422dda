// How any kind of run says where it stands.
import type { Advice } from '../../coevo/advice.js';
import { hint, type Place } from '../../hint.js';
import { isGoing, type RunStatus } from '../../store/run.js';
import { counted } from '../parts/words.js';
import { lines } from './layout.js';

interface Standing {
  run: string;
  status: RunStatus;
  reason: string | null;
  isRefused?: boolean;
  advice?: Advice[];
}

export function headingOf({ run, status, reason, advice = [] }: Standing, finished: number): string {
  return lines(
    `${run} ${verbOf(status)} after ${counted(finished, 'generation')}${reason ? `: ${reason}` : '.'}`,
    ...advice.map(({ text, fromGeneration }) => `Advice from generation ${fromGeneration}: ${text}`),
  );
}

export function verbOf(status: RunStatus): string {
  if (status === 'cancelled') return 'was cancelled';
  return status === 'failed' || status === 'completed' ? status : `is ${status}`;
}

/** For a run that has no result yet. A refused one has only the way that its reason gives. */
export function wayOn({ run, status, isRefused }: Standing, place: Place): string {
  if (isRefused) return '';
  if (status === 'cancelled') return `Take it up again with: ${hint(place, `resume ${run} --generations N`)}`;
  return isGoing({ status })
    ? `Follow it with: ${hint(place, `status ${run} --follow`)}`
    : `Go on with: ${hint(place, `resume ${run}`)}`;
}
