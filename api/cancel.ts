import { openHome, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import type { RunResult } from '../lib/searches/registry.js';
import { Run } from '../lib/store/run.js';
import { windUp } from '../workers/drive.js';

/** Ends a run at its last finished generation, and scores its best result as if that had been its total. */
export async function cancel(name: string, options: HomeOptions = {}, watcher: Watcher = {}): Promise<RunResult> {
  const home = openHome(options);
  return windUp(home, await Run.open(home.store, name), watcher);
}
