import { openHome, type HomeOptions } from '../lib/home.js';
import type { RunResult } from '../lib/searches/registry.js';
import { leaveReport } from '../lib/searches/report-file.js';
import { isGoing, Run } from '../lib/store/run.js';
import { withRunner } from '../workers/drive.js';
import { resultOf, standingOf } from '../workers/following.js';

/** Stops a run that another command, or a cluster, is driving. One that is not going stays as it is. */
export async function pause(name: string, options: HomeOptions = {}): Promise<RunResult> {
  const home = openHome(options);
  const run = await Run.open(home.store, name);
  return withRunner(home, async (runner) => {
    if (isGoing(await standingOf(runner, run))) {
      await run.note({ isPaused: true });
      await runner.halt(run);
    }
    const result = await resultOf(runner, run);
    if (result.status === 'paused') await leaveReport(home, [result], {});
    return result;
  });
}
