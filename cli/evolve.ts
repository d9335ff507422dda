import { z } from 'zod';
import { evolveSettings } from '../lib/searches/evolve/settings.js';
import type { EvolveResult } from '../lib/searches/evolve/status.js';
import { evolve, evolveEach, type EvolveOptions } from '../api/evolve.js';
import { defineCommand, exitStatusOf } from './command.js';
import { describeEach, describeEvolution } from '../lib/searches/evolve/summary.js';
import { nameSetting } from '../lib/settings.js';

export const evolveCommand = defineCommand<EvolveOptions & { each?: boolean }, EvolveResult | { runs: EvolveResult[] }>(
  {
    usage: 'evolve <task...>',
    description: "evolve a model's weights on ARC tasks, or on prompts and answers in a table or a dataset",
    settings: evolveSettings.extend({
      each: z.boolean().optional().describe('one run for each task file, in place of one model for all'),
      name: nameSetting,
    }),
    canDetach: true,
    run: (tasks, { each, ...options }, watcher) => (each ? evolveEach : evolve)(tasks, options, watcher),
    describe: (result, place) =>
      'runs' in result ? describeEach(result.runs, place) : describeEvolution(result, place),
    exitStatus: (result) => Math.max(...('runs' in result ? result.runs : [result]).map(exitStatusOf)),
  },
);
