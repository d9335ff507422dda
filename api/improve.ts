import { basename } from 'node:path';
import type { z } from 'zod';
import type { Preview } from '../lib/coevo/run/preview.js';
import { splitHome, type HomeOptions } from '../lib/home.js';
import { planImprovement, previewTask } from '../lib/searches/improve/plan.js';
import type { improveSettings } from '../lib/searches/improve/settings.js';
import type { ImproveResult } from '../lib/searches/improve/status.js';
import type { Watcher } from '../lib/progress.js';
import { start } from '../workers/drive.js';

export type ImproveOptions = z.input<typeof improveSettings> & HomeOptions & { name?: string };

/** Searches for a better program than a task's own. A run that fails comes back with the status `failed` and a `reason`. */
export function improve(folder: string, options: ImproveOptions, watcher: Watcher = {}): Promise<ImproveResult> {
  return start('improve', options, watcher, async (home, settings) => {
    const plan = await planImprovement(home, folder, settings, watcher);
    return { plan, generations: plan.limits.generations, lag: plan.search.lag, stem: basename(plan.folder) };
  });
}

/** Scores the starting program, and gives what `improve` would first ask a model. Nothing is sent, and no run is made. */
export function previewImprovement(folder: string, options: ImproveOptions): Promise<Preview> {
  const [home, settings] = splitHome({ ...options, name: undefined });
  return previewTask(home, folder, settings);
}
