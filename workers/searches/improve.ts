import { coevoNotes } from '../../lib/coevo/run/status.js';
import type { ImprovePlan } from '../../lib/programs/plan.js';
import { grantFlags } from '../../lib/programs/sandbox/settings.js';
import { improveProgress, improveResult } from '../../lib/programs/status.js';
import type { Search } from '../searches.js';
import { coevoSearch } from './coevo.js';

const shared = coevoSearch<ImprovePlan>('lib/programs/search-process.js');

export const improve: Search<ImprovePlan> = {
  ...shared,
  needs: (run, state) => ({ ...shared.needs(run, state), runsCode: true, grants: grantFlags(run.plan.sandbox) }),
  notes: coevoNotes,
  progress: improveProgress,
  result: improveResult,
};
