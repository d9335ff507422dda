import { messageOf } from '../errors.js';
import { shortHash } from '../hash.js';
import { keyOf } from './known.js';
import type { Candidate } from './population.js';
import type { Parsed, Problem } from './problem.js';
import type { Outcome, Plan } from './state.js';

/** A solution as it was written and read. */
export interface Draft<Solution> {
  code: string;
  parsed: Parsed<Solution>;
  /** What else the reply may stand for. */
  others?: Solution[];
  /** Whether it took a second call to get code that could be used. */
  isRepaired?: true;
  prose?: string;
  latex?: string;
  idea?: Candidate<Solution>['idea'];
  steps?: Candidate<Solution>['steps'];
}

/** Never throws. A reply is recorded, so one that made the parser throw would stop the run again on every resume. */
export function draftOf<S>(problem: Problem<S>, code: string): Draft<S> {
  try {
    return { code, parsed: problem.parse(code) };
  } catch (error) {
    return { code, parsed: { ok: false, reason: `The code could not be read: ${messageOf(error)}` } };
  }
}

/** The key under which a draft is known. With several readings, it stands for the choice among them. */
export function keyOfDraft<S>(problem: Problem<S>, solution: S, { others = [] }: Draft<S>): string {
  const keys = [solution, ...others].map((one) => keyOf(problem, one));
  return others.length > 0 ? shortHash(keys.join()) : keys[0];
}

/** Scores each reading of the draft, and takes the best. Of equals, that is the likeliest. */
export async function evaluate<S>(
  plan: Omit<Plan<S>, 'settings'>,
  draft: Draft<S>,
  name: Pick<Candidate<S>, 'id' | 'origin'>,
  toBeat?: number,
): Promise<Outcome<S>> {
  let best = await evaluateOne(plan, draft, name, toBeat);
  for (const solution of draft.others ?? []) {
    const score = best.ok ? best.candidate.score : -Infinity;
    const other = { ...draft, parsed: { ok: true as const, solution } };
    const outcome = await evaluateOne(plan, other, name, best.ok ? Math.max(score, toBeat ?? score) : toBeat);
    if (outcome.ok && outcome.candidate.score > score) best = outcome;
  }
  return best;
}

async function evaluateOne<S>(
  { problem, seed }: Omit<Plan<S>, 'settings'>,
  { parsed, prose, latex, idea, steps }: Draft<S>,
  { id, origin }: Pick<Candidate<S>, 'id' | 'origin'>,
  toBeat?: number,
): Promise<Outcome<S>> {
  if (!parsed.ok) return parsed;
  const evaluation = await problem.evaluate(parsed.solution, [seed, 'evaluate', id], toBeat);
  if (!evaluation.ok) return evaluation;
  const { solution, score, code, feedback, metrics, niche } = evaluation;
  if (!Number.isFinite(score)) return { ok: false, reason: `Its score is ${score}, not a finite number.` };
  const key = keyOf(problem, solution);
  return {
    ok: true,
    candidate: { id, key, origin, solution, score, code, feedback, metrics, niche, prose, latex, idea, steps },
  };
}
