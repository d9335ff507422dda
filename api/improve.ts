// The operations on programs.
import { basename } from 'node:path';
import type { z } from 'zod';
import type { Preview } from '../lib/coevo/run/preview.js';
import { splitHome, splitHomeToWrite, type HomeOptions } from '../lib/home.js';
import { planImprovement, previewTask } from '../lib/searches/improve/plan.js';
import type { improveSettings } from '../lib/searches/improve/settings.js';
import type { ImproveResult } from '../lib/searches/improve/status.js';
import type { Watcher } from '../lib/progress.js';
import { Run } from '../lib/store/run.js';
import { drive } from './control.js';

export { writeTemplate as init, type NewTask } from '../lib/searches/improve/template.js';

export type ImproveOptions = z.input<typeof improveSettings> & HomeOptions & { name?: string };

/** Searches for a better program than a task's own. A run that fails comes back with the status `failed` and a `reason`. */
export async function improve(folder: string, options: ImproveOptions, watcher: Watcher = {}): Promise<ImproveResult> {
  const [home, { name, ...settings }] = splitHomeToWrite(options);
  if (name !== undefined) await Run.checkName(home.store, name);
  const plan = await planImprovement(home, folder, settings, watcher);
  const { generations } = plan.limits;
  const run = await Run.create(
    home.store,
    { name, stem: basename(plan.folder) },
    { kind: 'improve', generations, plan },
  );
  return drive(home, run, watcher) as Promise<ImproveResult>;
}

/** Scores the starting program, and gives what `improve` would first ask a model. Nothing is sent, and no run is made. */
export function previewImprovement(folder: string, options: ImproveOptions): Promise<Preview> {
  const [home, settings] = splitHome({ ...options, name: undefined });
  return previewTask(home, folder, settings);
}
