// The known set: every solution that was evaluated, with its outcome, so that none is evaluated twice.
// Each has a record of its own, so a look-up costs the same however long the run.
import { shortHash } from '../hash.js';
import { mapFiles } from '../promises.js';
import type { Records } from '../store/records.js';
import type { Problem } from './problem.js';
import type { Outcome, Proposal } from './state.js';

interface Entry<Solution> {
  /** It is seen along with so many finished generations. A unit that is run again later must not see more than it did. */
  from: number;
  outcome: Outcome<Solution>;
}

export function keyOf<S>(problem: Problem<S>, solution: S): string {
  return shortHash(problem.identify(solution));
}

/** Looks among what the first `generations` met. */
export async function recall<S>(records: Records, key: string, generations: number): Promise<Outcome<S> | undefined> {
  const entry = await records.at('known').find<Entry<S>>(key);
  return entry && entry.from <= generations ? entry.outcome : undefined;
}

/** Evaluating may simplify a solution, so it is known both as written and as evaluated. */
export async function remember<S>(records: Records, proposals: Proposal<S>[], from: number): Promise<void> {
  const first = new Map<string, Outcome<S>>();
  for (const { key, outcome } of proposals.filter(({ known }) => !known)) {
    for (const name of [key, outcome.ok && outcome.candidate.key]) {
      if (name && !first.has(name)) first.set(name, outcome);
    }
  }
  await mapFiles([...first], ([key, outcome]) => records.at('known').create(key, { from, outcome }));
}
