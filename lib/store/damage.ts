// How a stored file that is missing or wrong is named, and what its owner can do about it.
import { PermanentError } from '../errors.js';
import { hint, type Place } from '../hint.js';

export class DamageError extends PermanentError {
  constructor(key: string, state: 'missing' | 'damaged', place: Place) {
    const cause = state === 'missing' ? 'is missing from the store' : 'is damaged: it does not match its checksum';
    super(`The record ${key} ${cause}. Restore it from a backup, or ${wayOut(key, state, place)}.`);
  }
}

/**
 * How many generations do not depend on a record, given its path within the run. Every generation depends on the
 * records at the top. Records in other folders than those of the generations can be worked out again.
 */
export function generationsBefore(path: string): number {
  const [top, number] = path.split('/');
  if (number === undefined) return 0;
  return ['generations', 'summaries', 'advice'].includes(top) ? parseInt(number) : Infinity;
}

function wayOut(key: string, state: 'missing' | 'damaged', place: Place): string {
  const [top, run, ...rest] = key.split('/');
  const path = rest.join('/');
  if (top === 'inputs') {
    return `${state === 'damaged' ? 'delete it and ' : ''}start any run on the same data, which stores it again`;
  }
  if (top !== 'runs' || path === 'run.jsonl') return `delete ${top}/${run} and start again`;
  const kept = generationsBefore(path);
  // Salvage cannot see that a record is missing, so a flag asks it for the copy.
  const flag = kept < Infinity ? ` --generations ${kept}` : state === 'missing' ? ' --name NEW' : '';
  return `copy the sound work into a new run with "${hint(place, `salvage ${run}${flag}`)}"`;
}
