import { steer, type Steering } from '../api/steer.js';
import { hint } from '../lib/hint.js';
import type { HomeOptions } from '../lib/home.js';
import { lines } from '../lib/report/text/layout.js';
import { defineCommand } from './command.js';

export const steerCommand = defineCommand<HomeOptions, Steering>({
  usage: 'steer <run> <text>',
  description: 'give advice to the model of a search, from the first generation that has not begun',
  run: ([run, text], options) => steer(run, text, options),
  describe: ({ run, fromGeneration, needsExtension }, place) =>
    lines(
      `The advice applies to ${run} from generation ${fromGeneration}.`,
      needsExtension &&
        `The run ends before that. Once it has ended, this says how to go on: ${hint(place, `status ${run}`)}`,
    ),
});
