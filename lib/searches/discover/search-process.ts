import { serveSearch } from '../../coevo/run/process.js';
import type { DiscoverPlan } from './plan.js';
import { LEADER_CHARACTERS, type Leader } from './records.js';
import { conclude, openSearch, select, type TableSearch } from './search.js';

serveSearch<DiscoverPlan, TableSearch, Leader>({
  open: ({ store }, run) => openSearch(store, run),
  select,
  headline: ({ nmse, complexity, expression }) => ({
    standing: `training NMSE ${nmse.toPrecision(3)} at size ${complexity}`,
    leader: expression.slice(0, LEADER_CHARACTERS),
  }),
  conclude: ({ store }, run, generations) => conclude(store, run, generations),
});
