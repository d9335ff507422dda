import { PermanentError } from '../lib/errors.js';
import { openHome, type HomeOptions } from '../lib/home.js';
import { mapFiles } from '../lib/promises.js';
import { kindOf, searchOf, type RunKind } from '../lib/searches/registry.js';
import { Run, type RunStatus } from '../lib/store/run.js';
import { withRunner } from '../workers/drive.js';
import { resultAt, standingOf } from '../workers/following.js';
import type { Runner } from '../workers/runner.js';

export interface RunListing {
  run: string;
  kind: RunKind;
  status: RunStatus;
  createdAt: string;
  finished: number;
  generations: number;
  best: string | null;
}

export interface RunList {
  runs: RunListing[];
  /** Those with a damaged record, or from a newer version. */
  unreadable: { run: string; reason: string }[];
}

/** Lists the runs, oldest first. */
export async function runs(options: HomeOptions = {}): Promise<RunList> {
  const home = openHome(options);
  const names = await Run.names(home.store);
  // Side by side, since on a cluster it takes over a second to see that a run is waiting.
  const entries = await withRunner(home, (runner) =>
    mapFiles(names, async (name) => {
      try {
        return await listingOf(runner, await Run.open(home.store, name));
      } catch (error) {
        if (!(error instanceof PermanentError)) throw error;
        return { run: name, reason: error.message };
      }
    }),
  );
  return {
    runs: entries.filter((entry) => 'kind' in entry).sort((a, b) => a.createdAt.localeCompare(b.createdAt)),
    unreadable: entries.flatMap((entry) => ('kind' in entry ? [] : entry)),
  };
}

async function listingOf(runner: Runner, run: Run): Promise<RunListing> {
  const standing = await standingOf(runner, run);
  const { state } = standing;
  // A finished run's pick need not be the search's last leader, so its line comes from what `status` gives.
  const result = state.isComplete ? await resultAt(run, standing) : undefined;
  return {
    run: run.name,
    kind: run.header.kind as RunKind,
    status: (result ?? standing).status,
    createdAt: run.header.createdAt,
    finished: state.finished,
    generations: state.generations,
    best: result ? kindOf(run).headline(result) : (await searchOf(run).progress(run, state)).best || null,
  };
}
