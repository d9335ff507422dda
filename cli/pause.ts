import type { HomeOptions } from '../lib/home.js';
import { pause } from '../api/pause.js';
import { summaryOf, type RunResult } from '../lib/searches/registry.js';
import { defineCommand } from './command.js';

export const pauseCommand = defineCommand<HomeOptions, RunResult>({
  usage: 'pause <run>',
  description: 'stop a run, wherever it was started, until it is resumed',
  run: ([run], options) => pause(run, options),
  describe: summaryOf,
});
