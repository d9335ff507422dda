import type { Home } from '../lib/home.js';
import { Run } from '../lib/store/run.js';
import { activity } from './adapter.js';

/** What runs of every kind have. */
export interface RunActivities {
  /** Gives how many generations the cancelled run keeps. */
  recordCancel(input: { run: string }): Promise<number>;
}

export function runActivities({ store }: Home): RunActivities {
  return { recordCancel: activity(async ({ run }) => (await Run.open(store, run)).cancel()) };
}
