import type { Command } from 'commander';
import { resume, resumeSettings, type ResumeOptions } from '../api/control.js';
import type { RunResult } from '../workers/searches.js';
import { defineCommand } from './command.js';
import { describeResult, isUnfinished } from './output/result.js';

export function resumeCommand(): Command {
  return defineCommand<ResumeOptions, RunResult>({
    usage: 'resume <run>',
    description: 'go on with a run that was paused, killed or failed, or extend a finished one',
    settings: resumeSettings,
    canDetach: true,
    run: ([run], options, watcher) => resume(run, options, watcher),
    describe: describeResult,
    failed: isUnfinished,
  });
}
