import { coevoNotes } from '../../lib/coevo/run/status.js';
import type { ImprovePlan } from '../../lib/searches/improve/plan.js';
import { grantFlags } from '../../lib/sandbox/settings.js';
import { improveProgress, improveResult } from '../../lib/searches/improve/status.js';
import type { Search } from '../searches.js';
import { coevoSearch } from './coevo.js';

const shared = coevoSearch<ImprovePlan>('lib/searches/improve/search-process.js');

export const improve: Search<ImprovePlan> = {
  ...shared,
  needs: (run, state) => ({ ...shared.needs(run, state), runsCode: true, grants: grantFlags(run.plan.sandbox) }),
  notes: coevoNotes,
  progress: improveProgress,
  result: improveResult,
};
