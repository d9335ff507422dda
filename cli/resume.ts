import { resume, resumeSettings, type ResumeOptions } from '../api/resume.js';
import { summaryOf, type RunResult } from '../lib/searches/registry.js';
import { defineCommand, exitStatusOf } from './command.js';

export const resumeCommand = defineCommand<ResumeOptions, RunResult>({
  usage: 'resume <run>',
  description: 'go on with a run that was paused, killed or failed, or extend a finished one',
  settings: resumeSettings,
  canDetach: true,
  run: ([run], options, watcher) => resume(run, options, watcher),
  describe: summaryOf,
  exitStatus: exitStatusOf,
});
