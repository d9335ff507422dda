// A saved score is complete from the start, so it is only ever read.
import { scoreResult, type ScorePlan } from '../../lib/searches/score/saved-score.js';
import { InputError } from '../../lib/errors.js';
import type { Search } from '../searches.js';

export const score: Search<ScorePlan> = {
  needs: () => ({}),
  withCopies: (plan) => plan,
  host: () => ({ activities: {}, close: async () => undefined }),
  async change({ name }) {
    throw new InputError(`${name} is a saved score, with no search to change. Score again with "skerry score".`);
  },
  notes: async () => [],
  progress: async ({ name }) => ({ run: name, done: 0, generations: 0, unit: 'replies', perGeneration: 0 }),
  result: scoreResult,
};
