import { z } from 'zod';
import { splitHome, type HomeOptions } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import type { RunResult } from '../lib/searches/registry.js';
import { leaveReport } from '../lib/searches/report-file.js';
import { parseSettings } from '../lib/settings.js';
import { Run } from '../lib/store/run.js';
import { withRunner } from '../workers/drive.js';
import { follow, resultOf } from '../workers/following.js';

export const statusSettings = z.strictObject({
  follow: z.boolean().optional().describe('show progress until the run stops; Ctrl-C leaves it going'),
});
export type StatusOptions = z.input<typeof statusSettings> & HomeOptions;

/** Gives a run's result, or how far it has come. */
export async function status(name: string, options: StatusOptions = {}, watcher: Watcher = {}): Promise<RunResult> {
  const [home, given] = splitHome(options);
  const settings = parseSettings(statusSettings, given);
  const run = await Run.open(home.store, name);
  return withRunner(home, async (runner) => {
    if (settings.follow) await follow(runner, run, watcher);
    const result = await resultOf(runner, run);
    // A detached run on a cluster has no other command to see it end.
    if (settings.follow) await leaveReport(home, [result], watcher);
    return result;
  });
}
