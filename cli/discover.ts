import { z } from 'zod';
import type { Preview } from '../lib/coevo/run/preview.js';
import { discoverSettings } from '../lib/searches/discover/settings.js';
import type { DiscoverResult } from '../lib/searches/discover/status.js';
import { discover, previewDiscovery, type DiscoverOptions } from '../api/discover.js';
import { defineCommand, exitStatusOf } from './command.js';
import { summaryOf } from '../lib/searches/registry.js';
import { describePreview } from '../lib/report/text/preview.js';
import { nameSetting } from '../lib/settings.js';

export const discoverCommand = defineCommand<DiscoverOptions & { dryRun?: boolean }, DiscoverResult | Preview>({
  usage: 'discover <table>',
  description: 'find the equation behind a table of measurements',
  settings: discoverSettings.extend({
    dryRun: z.boolean().optional().describe('show what the model would be asked, and send nothing'),
    name: nameSetting,
  }),
  canDetach: true,
  run: ([table], { dryRun, ...options }, watcher) =>
    dryRun ? previewDiscovery(table, options) : discover(table, options, watcher),
  describe: (result, place) => ('requests' in result ? describePreview(result) : summaryOf(result, place)),
  exitStatus: (result) => ('requests' in result ? 0 : exitStatusOf(result)),
});
