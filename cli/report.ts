import { report, reportSettings, type Report, type ReportOptions } from '../api/report.js';
import { defineCommand } from './command.js';

export const reportCommand = defineCommand<ReportOptions, Report>({
  usage: 'report <run...>',
  description: 'write a page of HTML on a run, live or ended, or one that compares several',
  settings: reportSettings,
  run: (runs, options) => report(runs, options),
  describe: ({ path }) => path,
});
