import { serveSearch } from '../../coevo/run/process.js';
import { headlineOf, type Leader } from '../discover/records.js';
import type { DynamicsPlan } from './plan.js';
import { conclude, openSearch, select, type SystemSearch } from './search.js';

serveSearch<DynamicsPlan, SystemSearch, Leader>({
  open: ({ store }, run) => openSearch(store, run),
  select,
  headline: headlineOf,
  conclude: ({ store }, run, generations) => conclude(store, run, generations),
});
