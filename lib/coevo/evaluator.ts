import { messageOf } from '../errors.js';
import { keyOf } from './known.js';
import type { Candidate } from './population.js';
import type { Parsed, Problem } from './problem.js';
import type { Outcome, Plan } from './state.js';

/** A solution as it was written and read. */
export interface Draft<Solution> {
  code: string;
  parsed: Parsed<Solution>;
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

export async function evaluate<S>(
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
