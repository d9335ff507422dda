import { serveSearch } from '../../coevo/run/process.js';
import type { ImprovePlan } from './plan.js';
import type { ProgramLeader } from './records.js';
import { openSearch, select, type ProgramSearch } from './search.js';
import { scoreText } from './score-text.js';
import { conclude } from './winner.js';

serveSearch<ImprovePlan, ProgramSearch, ProgramLeader>({
  open: async (home, run, terms) => openSearch(home, run, terms),
  warmUp: ({ ledger }) => ledger.warmUp(),
  select,
  headline: ({ id, score }) => ({ standing: `training score ${scoreText(score)}`, leader: id }),
  conclude,
});
