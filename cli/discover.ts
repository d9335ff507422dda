import type { Command } from 'commander';
import { z } from 'zod';
import type { Preview } from '../lib/discovery/preview.js';
import { discoverSettings } from '../lib/discovery/settings.js';
import type { DiscoverResult } from '../lib/discovery/status.js';
import { discover, previewDiscovery, type DiscoverOptions } from '../workers/discover.js';
import { defineCommand } from './command.js';
import { describeDiscovery } from './output/discovery.js';
import { isUnfinished } from './output/result.js';
import { lines, paragraphs } from './output/text.js';

export function discoverCommand(): Command {
  return defineCommand<DiscoverOptions & { dryRun?: boolean }, DiscoverResult | Preview>({
    usage: 'discover <table>',
    description: 'find the equation behind a table of measurements',
    settings: discoverSettings.extend({
      dryRun: z.boolean().optional().describe('show what the model would be asked, and send nothing'),
      name: z.string().optional().describe("the run's name (default: from the table)"),
    }),
    run: ([table], { dryRun, ...options }, watcher) =>
      dryRun ? previewDiscovery(table, options) : discover(table, options, watcher),
    describe: (result) => ('requests' in result ? describePreview(result) : describeDiscovery(result)),
    failed: (result) => !('requests' in result) && isUnfinished(result),
  });
}

function describePreview({ model, baseUrl, requests, mostCallsPerGeneration, maxCalls, notes }: Preview): string {
  const texts = requests.map(({ messages, opening }) =>
    lines(
      ...messages.map(({ role, content }) => `[${role}]\n${content}`),
      opening && `[the reply is begun]\n${opening}`,
    ),
  );
  const times = (text: string): number => texts.filter((other) => other === text).length;
  return paragraphs(
    lines(...notes),
    ...[...new Set(texts)].map((text) => `--- ${times(text)} of the first ${texts.length} calls ---\n${text}`),
    lines(
      `Nothing was sent. These calls would go to ${model}, ${baseUrl ? `at ${baseUrl}` : 'on this machine'}.`,
      'Later ones add earlier equations with their errors, and ideas from the library.',
      `A generation makes up to ${mostCallsPerGeneration} calls, and the cap is ${maxCalls} (--max-calls).`,
    ),
  );
}
