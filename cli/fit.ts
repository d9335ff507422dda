import type { TableFit } from '../lib/searches/fit/fit.js';
import { fitSettings } from '../lib/searches/fit/settings.js';
import type { SystemFit } from '../lib/searches/dynamics/status.js';
import { describeSystemFit } from '../lib/searches/dynamics/summary.js';
import { fit, type FitOptions } from '../api/fit.js';
import { defineCommand } from './command.js';
import { describeFit } from '../lib/searches/fit/summary.js';

export const fitCommand = defineCommand<FitOptions, TableFit | SystemFit>({
  usage: 'fit <table>',
  description: "fit one equation's constants; names that are not columns are constants",
  settings: fitSettings,
  run: ([table], options, watcher) => fit(table, options, watcher),
  describe: (result, place) => ('segments' in result ? describeSystemFit(result, place) : describeFit(result, place)),
});
