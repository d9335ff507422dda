import type { Command } from 'commander';
import type { HomeOptions } from '../lib/home.js';
import { OPEN_ENDED } from '../lib/store/run.js';
import { runs, type RunListing } from '../workers/control.js';
import { defineCommand } from './command.js';
import { table } from './output/text.js';

export function runsCommand(): Command {
  return defineCommand<HomeOptions, { runs: RunListing[] }>({
    usage: 'runs',
    description: 'list the runs',
    run: (_, options) => runs(options),
    describe: ({ runs }) =>
      runs.length === 0
        ? 'This home has no runs.'
        : table([['Run', 'Kind', 'Status', 'Started (UTC)', 'Generations', 'So far'], ...runs.map(row)], 6),
  });
}

function row({ run, kind, status, createdAt, finished, generations, best }: RunListing): string[] {
  const count = kind === 'score' ? '' : generations === OPEN_ENDED ? `${finished}` : `${finished}/${generations}`;
  return [run, kind, status, createdAt.slice(0, 16).replace('T', ' '), count, best ?? ''];
}
