import type { Command } from 'commander';
import type { HomeOptions } from '../lib/home.js';
import { pause } from '../api/control.js';
import type { RunResult } from '../workers/searches.js';
import { defineCommand } from './command.js';
import { describeResult } from './output/result.js';

export function pauseCommand(): Command {
  return defineCommand<HomeOptions, RunResult>({
    usage: 'pause <run>',
    description: 'stop a run, wherever it was started, until it is resumed',
    run: ([run], options) => pause(run, options),
    describe: describeResult,
  });
}
