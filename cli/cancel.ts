import type { HomeOptions } from '../lib/home.js';
import { cancel } from '../api/cancel.js';
import { summaryOf, type RunResult } from '../lib/searches/registry.js';
import { defineCommand } from './command.js';

export const cancelCommand = defineCommand<HomeOptions, RunResult>({
  usage: 'cancel <run>',
  description: 'end a run at its last finished generation, and score its best result',
  canDetach: true,
  run: ([run], options, watcher) => cancel(run, options, watcher),
  describe: summaryOf,
  exitStatus: ({ status }) => Number(status === 'failed' || status === 'paused'),
});
