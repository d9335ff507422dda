// Evaluates an island's attempts as they arrive. Which of two equal ones is the new one is settled in the order of their
// ids, so that no verdict depends on timing.
import { allFinished } from '../promises.js';
import { evaluate, keyOfDraft } from './evaluator.js';
import { recall } from './known.js';
import { seenBy } from './lag.js';
import type { Candidate } from './population.js';
import { islandRecords, type Outcome, type Place, type Proposal, type Search } from './state.js';
import type { Attempt } from './tree.js';

/** Judges one level of an island's trees. An attempt is known if it is a member, came earlier in this unit, or is in the known set. */
export type Judge<S> = (attempts: Promise<Attempt<S>>[]) => Promise<Proposal<S>[]>;

export function judgeFor<S>(search: Search<S>, place: Place, members: Candidate<S>[]): Judge<S> {
  const { problem, records, settings } = search;
  const evaluations = islandRecords(records, place).at('evaluations');
  const seen = new Map<string, Outcome<S>>(members.map((candidate) => [candidate.key, { ok: true, candidate }]));

  return async (attempts) => {
    /** The keys of the attempts that have arrived. */
    const keys: (string | undefined)[] = [];
    const arrivals = attempts.map(async (arriving, index) => {
      const attempt = await arriving;
      if (attempt.draft.parsed.ok) keys[index] = keyOfDraft(problem, attempt.draft.parsed.solution, attempt.draft);
      return attempt;
    });

    const verdicts = arrivals.map(async (arrival, index): Promise<Proposal<S>> => {
      const { proposal, draft } = await arrival;
      if (!draft.parsed.ok) return { ...proposal, known: false, outcome: draft.parsed };
      const key = keys[index]!;
      const met = seen.get(key) ?? (await recall<S>(records, key, seenBy(settings, place.generation)));
      if (met && settings.skipKnown) return { ...proposal, key, known: true, outcome: met };

      const stored = await evaluations.find<Outcome<S>>(proposal.id);
      const isWanted = (): boolean => !settings.skipKnown || keys.indexOf(key) === index;
      // It is stored only once no earlier attempt can turn out to be the same.
      const own = stored ?? (isWanted() ? await evaluate(search, draft, proposal, members.at(0)?.score) : undefined);
      await Promise.all(arrivals.slice(0, index));
      const first = keys.indexOf(key);
      if (!isWanted()) return { ...proposal, key, known: true, outcome: (await verdicts[first]).outcome };
      const outcome = stored ?? (await evaluations.settle(proposal.id, own!));
      return { ...proposal, key, known: met !== undefined || first < index, outcome };
    });

    const proposals = await allFinished(verdicts);
    for (const { key, outcome } of proposals) if (key && !seen.has(key)) seen.set(key, outcome);
    return proposals;
  };
}
