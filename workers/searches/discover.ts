import type { DiscoverPlan } from '../../lib/searches/discover/plan.js';
import { discoverNotes, discoverProgress, discoverResult } from '../../lib/searches/discover/status.js';
import type { Search } from '../searches.js';
import { coevoSearch } from './coevo.js';

export const discover: Search<DiscoverPlan> = {
  ...coevoSearch<DiscoverPlan>('lib/searches/discover/search-process.js'),
  notes: discoverNotes,
  progress: discoverProgress,
  result: discoverResult,
};
