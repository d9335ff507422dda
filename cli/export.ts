import { exportRun, exportSettings, type ExportOptions, type RunExport } from '../api/export.js';
import { defineCommand } from './command.js';
import { exportSummaryOf } from '../lib/searches/registry.js';

export const exportCommand = defineCommand<ExportOptions, RunExport>({
  usage: 'export <run>',
  description:
    "write a run's result: a Hugging Face checkpoint or adapter, an equation with its front, or a program with its patch",
  settings: exportSettings,
  run: ([run], options) => exportRun(run, options),
  describe: exportSummaryOf,
});
