import { z } from 'zod';
import type { Preview } from '../lib/coevo/run/preview.js';
import { improveSettings } from '../lib/searches/improve/settings.js';
import type { ImproveResult } from '../lib/searches/improve/status.js';
import { improve, previewImprovement, type ImproveOptions } from '../api/improve.js';
import { defineCommand, exitStatusOf } from './command.js';
import { describeImprovement } from '../lib/searches/improve/summary.js';
import { describePreview } from '../lib/report/text/preview.js';
import { nameSetting } from '../lib/settings.js';

export const improveCommand = defineCommand<ImproveOptions & { dryRun?: boolean }, ImproveResult | Preview>({
  usage: 'improve <folder>',
  description: "improve a program against its folder's evaluator, in a sandbox",
  settings: improveSettings.extend({
    dryRun: z
      .boolean()
      .optional()
      .describe('score the starting program, show what the model would be asked, and send nothing'),
    name: nameSetting,
  }),
  canDetach: true,
  run: ([folder], { dryRun, ...options }, watcher) =>
    dryRun ? previewImprovement(folder, options) : improve(folder, options, watcher),
  describe: (result, place) => ('requests' in result ? describePreview(result) : describeImprovement(result, place)),
  exitStatus: (result) => ('requests' in result ? 0 : exitStatusOf(result)),
});
