import type { HomeOptions } from '../lib/home.js';
import { OPEN_ENDED } from '../lib/progress.js';
import { runs, type RunList, type RunListing } from '../api/runs.js';
import { defineCommand } from './command.js';
import { table } from '../lib/report/text/layout.js';

const HEADINGS = ['Run', 'Kind', 'Status', 'Started (UTC)', 'Generations', 'So far'];

export const runsCommand = defineCommand<HomeOptions, RunList>({
  usage: 'runs',
  description: 'list the runs',
  run: (_, options) => runs(options),
  describe: ({ runs, unreadable }) =>
    [
      ...(runs.length > 0 ? [table([HEADINGS, ...runs.map(row)], 6)] : []),
      ...unreadable.map(({ run, reason }) => `${run} cannot be read. ${reason}`),
    ].join('\n') || 'There are no runs.',
});

function row({ run, kind, status, createdAt, finished, generations, best }: RunListing): string[] {
  const count = generations === 0 ? '' : generations === OPEN_ENDED ? `${finished}` : `${finished}/${generations}`;
  return [run, kind, status, createdAt.slice(0, 16).replace('T', ' '), count, best ?? ''];
}
