import { serveSearch } from '../../coevo/run/process.js';
import type { DiscoverPlan } from './plan.js';
import { headlineOf, type Leader } from './records.js';
import { conclude, openSearch, select, type TableSearch } from './search.js';

serveSearch<DiscoverPlan, TableSearch, Leader>({
  open: ({ store }, run) => openSearch(store, run),
  select,
  headline: headlineOf,
  conclude: ({ store }, run, generations) => conclude(store, run, generations),
});
