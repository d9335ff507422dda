import type { Command } from 'commander';
import type { HomeOptions } from '../lib/home.js';
import { status } from '../workers/control.js';
import type { RunResult } from '../workers/searches.js';
import { defineCommand } from './command.js';
import { describeResult } from './output/result.js';

export function statusCommand(): Command {
  return defineCommand<HomeOptions, RunResult>({
    usage: 'status <run>',
    description: "show a run's result, or how far it has come",
    run: ([run], options) => status(run, options),
    describe: describeResult,
  });
}
