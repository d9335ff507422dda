import type { z } from 'zod';
import { InputError } from '../lib/errors.js';
import { splitHome, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { parseSettings } from '../lib/settings.js';
import { workerSettings } from '../workers/cluster/offer.js';
import type { ClusterWorker } from '../workers/cluster/worker.js';

export { workerSettings, type ClusterWorker };
export type WorkerOptions = z.input<typeof workerSettings> & HomeOptions;

/** Starts a worker for the cluster of `store`, and returns once it is taking work. */
export async function worker(options: WorkerOptions, watcher: Watcher = {}): Promise<ClusterWorker> {
  const [home, given] = splitHome(options);
  if (home.store.location === undefined) {
    throw new InputError(
      'A worker joins a cluster: name its store with --store. A run on this machine has its own worker.',
    );
  }
  const settings = parseSettings(workerSettings, given);
  return (await import('../workers/cluster/worker.js')).joinCluster(home, settings, watcher);
}
