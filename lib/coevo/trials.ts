// What later prompts are told of earlier proposals: the changes that led to a parent, and those that led nowhere.
import { clipped } from '../strings.js';
import type { Draft } from './evaluator.js';
import type { Candidate, Step } from './population.js';
import type { Proposal, Trial } from './state.js';

/** Older steps say less about a parent than its code does. */
const MAX_STEPS = 4;
/** About two generations' failures. More would cost more tokens than a short program. */
const MAX_TRIALS = 12;
/** In characters: a sentence or two. */
const MAX_CHANGE = 300;
/** In characters, from each end of a reason, since a compiler names its error first and a traceback last. */
const REASON_ENDS = 150;

/** The last steps that led to a draft, ending with its own. Undefined if it has no parent, or does not say what it changes. */
export function stepsTo<S>({ idea, prose }: Draft<S>, parent: Candidate<S> | undefined): Step[] | undefined {
  const change = idea ? `${idea.name}: ${idea.definition}` : prose;
  if (!parent || !change) return undefined;
  return [...(parent.steps ?? []), { change: clipped(change, MAX_CHANGE), from: parent.score }].slice(-MAX_STEPS);
}

/** The latest trials, oldest first, once a generation's proposals have joined them. */
export function withTrials<S>(earlier: Trial[], proposals: Proposal<S>[]): Trial[] {
  const trials = proposals.flatMap(({ step, outcome }): Trial[] => {
    if (!step) return [];
    if (!outcome.ok) return [{ ...step, reason: endsOf(outcome.reason) }];
    return outcome.candidate.score > step.from ? [] : [{ ...step, score: outcome.candidate.score }];
  });
  const byChange = new Map([...earlier, ...trials].map((trial) => [trial.change, trial]));
  return [...byChange.values()].slice(-MAX_TRIALS);
}

function endsOf(reason: string): string {
  const characters = [...reason.replace(/\s+/g, ' ').trim()];
  if (characters.length > 2 * REASON_ENDS) characters.splice(REASON_ENDS, characters.length - 2 * REASON_ENDS, ' … ');
  return characters.join('');
}
