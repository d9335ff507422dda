// Two kinds: a search for a system of differential equations, and a saved fit of one.
import { z } from 'zod';
import { coevoNotes } from '../../coevo/run/status.js';
import { coevoSearch } from '../coevo.js';
import type { DiscoveryExport } from '../discover/export.js';
import { entrySetting } from '../discover/settings.js';
import { discoverProgress } from '../discover/status.js';
import { describeEquation } from '../discover/summary.js';
import { ofKind, type Exporter, type Kind } from '../kind.js';
import type { DynamicsPlan, SystemFitPlan } from './plan.js';
import { dynamicsResult, savedFitOf, type DynamicsResult, type SavedSystemFit, type SystemRun } from './status.js';
import { describeDynamics, describeSystemFit, systemHeadline } from './summary.js';

const exporter = {
  write: async ({ store }, run: SystemRun, { out, entry }: { out: string; entry?: number }): Promise<DiscoveryExport> =>
    (await import('./export.js')).exportSystem(store, run, out, entry),
  summary: describeEquation,
} satisfies Exporter<DynamicsPlan | SystemFitPlan>;

export const dynamics = {
  search: {
    ...coevoSearch,
    progress: discoverProgress,
    notes: (run) => coevoNotes(run, 'soon after only noise is left'),
  },
  result: dynamicsResult,
  summary: describeDynamics,
  headline: ({ best, relationFound }) => (best && relationFound ? systemHeadline(best) : 'no law found'),
  page: async (store, subject) => (await import('./page.js')).dynamicsPage(store, subject),
  comparison: async (store, all) => (await import('./comparison.js')).systemSections(store, ofKind(all, 'dynamics')),
  export: { ...exporter, settings: z.object({ entry: entrySetting }) },
} satisfies Kind<DynamicsPlan, DynamicsResult>;

export const dynamicsFit = {
  result: async (run): Promise<SavedSystemFit> => savedFitOf(run),
  summary: (result: SavedSystemFit, place) => describeSystemFit(result, place),
  headline: (result: SavedSystemFit) => systemHeadline(result),
  page: async (store, subject) => (await import('./page.js')).systemFitPage(store, subject),
  export: exporter,
} satisfies Kind<SystemFitPlan, SavedSystemFit>;
