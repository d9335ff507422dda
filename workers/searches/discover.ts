import type { DiscoverPlan } from '../../lib/discovery/plan.js';
import { discoverNotes, discoverProgress, discoverResult } from '../../lib/discovery/status.js';
import type { Search } from '../searches.js';
import { coevoSearch } from './coevo.js';

export const discover: Search<DiscoverPlan> = {
  ...coevoSearch<DiscoverPlan>('lib/discovery/search-process.js'),
  notes: discoverNotes,
  progress: discoverProgress,
  result: discoverResult,
};
