import type { Discovery, Equation } from '../../equations/pick/result.js';
import { InputError } from '../../errors.js';
import type { Store } from '../../store/store.js';
import type { DiscoverRun } from './records.js';
import { conclude } from './search.js';

export interface Entry {
  discovery: Discovery;
  equation: Equation;
  /** Its number on the front, from 1. */
  entry: number;
  generations: number;
}

/** An equation of a run's front, by default the pick. A run that has not ended gives its front so far. */
export async function entryOf(store: Store, run: DiscoverRun, wanted?: number): Promise<Entry> {
  const { finished } = await run.stateWithResult();
  const discovery = await conclude(store, run, finished);
  const { front, pick } = discovery;
  const entry = wanted ?? pick + 1;
  if (entry > front.length) {
    throw new InputError(`--entry cannot be ${entry}: the front of ${run.name} has entries 1 to ${front.length}.`);
  }
  return { discovery, equation: front[entry - 1], entry, generations: finished };
}
