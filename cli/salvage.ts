import { hint } from '../lib/hint.js';
import { salvageSettings, type Salvage } from '../lib/store/salvage.js';
import { salvage, type SalvageOptions } from '../api/salvage.js';
import { defineCommand } from './command.js';

export const salvageCommand = defineCommand<SalvageOptions, Salvage>({
  usage: 'salvage <run>',
  description: "check a run's records, and copy the work before any damage into a new run",
  settings: salvageSettings,
  run: ([run], options) => salvage(run, options),
  describe: ({ run, checked, damaged, copy }, place) =>
    [
      `Read ${checked} records of ${run}. ${damaged.length > 0 ? 'Damaged or missing:' : 'None is damaged.'}`,
      ...damaged.map((path) => `  ${path}`),
      ...(copy
        ? [`Finished generations kept: ${copy.generations}. Go on with "${hint(place, `resume ${copy.run}`)}".`]
        : []),
    ].join('\n'),
});
