import { z } from 'zod';
import { coevoNotes } from '../../coevo/run/status.js';
import { coevoSearch } from '../coevo.js';
import { ofKind, type Kind } from '../kind.js';
import type { DiscoverPlan } from './plan.js';
import { entrySetting } from './settings.js';
import { discoverProgress, discoverResult, type DiscoverResult } from './status.js';
import { describeDiscovery, describeEquation, discoverHeadline } from './summary.js';

export const discover = {
  search: { ...coevoSearch, progress: discoverProgress, notes: (run) => coevoNotes(run, 'at an exact fit') },
  result: discoverResult,
  summary: describeDiscovery,
  headline: discoverHeadline,
  page: async (store, subject) => (await import('./report/page.js')).discoverPage(store, subject),
  comparison: async (store, all) =>
    (await import('./report/comparison.js')).equationSections(store, ofKind(all, 'discover')),
  export: {
    settings: z.object({ entry: entrySetting }),
    write: async ({ store }, run, { out, entry }: { out: string; entry?: number }) =>
      (await import('./export.js')).exportDiscovery(store, run, out, entry),
    summary: describeEquation,
  },
  predictor: async (store, run, entry) => (await import('./predictor.js')).discoverPredictor(store, run, entry),
} satisfies Kind<DiscoverPlan, DiscoverResult>;
