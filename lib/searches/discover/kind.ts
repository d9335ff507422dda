import { z } from 'zod';
import { coevoNotes } from '../../coevo/run/status.js';
import { coevoSearch } from '../coevo.js';
import { ofKind, type Kind } from '../kind.js';
import type { DiscoverPlan } from './plan.js';
import type { DiscoverRun } from './records.js';
import { entrySetting } from './settings.js';
import { discoverProgress, discoverResult, type DiscoverResult } from './status.js';
import { describeDiscovery, describeEquation, discoverHeadline } from './summary.js';

function notes(run: DiscoverRun): Promise<string[]> {
  const { table, equations } = run.plan;
  const maySettle = !table.group && equations.form === undefined && equations.fitting === 'full';
  return coevoNotes(run, 'at an exact fit', maySettle ? 'a short equation leaves only noise' : undefined);
}

export const discover = {
  search: { ...coevoSearch, progress: discoverProgress, notes },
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
