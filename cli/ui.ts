import type { HomeOptions } from '../lib/home.js';
import { ui, type Ui } from '../api/ui.js';
import { defineCommand, untilSignal } from './command.js';

export const uiCommand = defineCommand<HomeOptions, Ui>({
  usage: 'ui',
  description: "serve Temporal's UI for this home's runs, open and closed",
  run: (_, options, watcher) => ui(options, watcher),
  describe: ({ url }) => `Temporal UI: ${url}\nCtrl-C closes it.`,
  stay: ({ close }) => untilSignal().then(close),
});
