import { coevoNotes } from '../../coevo/run/status.js';
import { grantFlags } from '../../sandbox/settings.js';
import { coevoSearch } from '../coevo.js';
import { ofKind, type Kind } from '../kind.js';
import type { ImprovePlan } from './plan.js';
import { improveProgress, improveResult, type ImproveResult } from './status.js';
import { describeImprovement, describeProgram, improveHeadline } from './summary.js';

export const improve = {
  search: {
    ...coevoSearch,
    progress: improveProgress,
    notes: coevoNotes,
    needs: (run, event) => ({ ...coevoSearch.needs(run, event), runsCode: true, grants: grantFlags(run.plan.sandbox) }),
  },
  result: improveResult,
  summary: describeImprovement,
  headline: improveHeadline,
  page: async (_, subject) => (await import('./report/page.js')).improvePage(subject),
  comparison: async (store, all) =>
    (await import('./report/comparison.js')).programSections(store, ofKind(all, 'improve')),
  export: {
    write: async ({ store }, run, { out }) => (await import('./export.js')).exportProgram(store, run, out),
    summary: describeProgram,
  },
} satisfies Kind<ImprovePlan, ImproveResult>;
