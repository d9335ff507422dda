import { status, statusSettings, type StatusOptions } from '../api/status.js';
import { summaryOf, type RunResult } from '../lib/searches/registry.js';
import { defineCommand } from './command.js';

export const statusCommand = defineCommand<StatusOptions, RunResult>({
  usage: 'status <run>',
  description: "show a run's result, or how far it has come",
  settings: statusSettings,
  run: ([run], options, watcher) => status(run, options, watcher),
  describe: summaryOf,
});
