// What may be said of a winner, and of it beside the cheap alternatives, for the summary and the report alike.
import { counted, sentences } from '../../report/parts/words.js';
import { figure } from '../../report/text/layout.js';
import type { Drift } from './baselines/drift.js';
import type { Comparison, FewShot } from './outcome.js';
import type { EvolveResult } from './status.js';

export function describeWinner({ winner, settings, fitness }: EvolveResult): string {
  const { kind, generation } = winner!;
  const fit = settings.readout && fitness !== 'score' ? ', with its last matrix fitted to the training answers' : '';
  return {
    base: 'No evolved model beat the base on the validation examples, so the winner is the base.',
    mean: `The winner is the mean after generation ${generation}${fit}.`,
    member: `The winner is the top member of generation ${generation}.`,
  }[kind];
}

/** Undefined where the evolved model clearly beats the commonest answer. */
export function shortOfCommonest({ commonest }: Comparison): string | undefined {
  if (!commonest) return undefined;
  const { answer, score, verdict } = commonest;
  const quoted = JSON.stringify(answer.length > 40 ? `${answer.slice(0, 40)}…` : answer);
  return shortOf(verdict, `always replying ${quoted}, the commonest training answer, which scores ${figure(score)}`);
}

/** Undefined where the evolved model clearly beats the few-shot prompt. */
export function shortOfFewShot({ fewShot }: Comparison): string | undefined {
  if (!fewShot) return undefined;
  const { score, best, verdict } = fewShot;
  return shortOf(verdict, `a few-shot prompt on the base, which scores ${figure(score)} against its ${figure(best)}`);
}

export function shortOf(verdict: Comparison['verdict'], baseline: string): string | undefined {
  if (verdict === 'gain') return undefined;
  return verdict === 'unclear'
    ? `Chance could explain the model's lead over ${baseline}.`
    : `The model does not beat ${baseline}.`;
}

/** One sentence for each cheap alternative that the evolved model does not clearly beat. */
export function shortfalls(comparison: Comparison): string[] {
  return [shortOfCommonest(comparison), shortOfFewShot(comparison)].filter((words) => words !== undefined);
}

/** What the prompt showed, and what it was scored on. */
export function describeFewShot({ fewShot, items }: Comparison): string | undefined {
  if (!fewShot) return undefined;
  return sentences(
    `The few-shot prompt shows ${shotWords(fewShot)}.`,
    fewShot.items < items &&
      `To save time, it and the winner are compared on ${fewShot.items} of the ${items} held-out examples.`,
  );
}

function shotWords({ shots, source }: FewShot): string {
  return source === 'answers'
    ? `${counted(shots.length, 'training example')} with the right answer`
    : `the ${counted(shots.length, 'best-scoring reply', 'best-scoring replies')} that the run saw on training prompts`;
}

export function describeDrift({ kl, changed, prompts, right, lost }: Drift): string {
  return sentences(
    `On ${prompts} unrelated prompts, the winner drifts from the base by ${figure(kl)} nats a token (KL), ` +
      `and ${Math.round(changed * prompts)} of its replies changed.`,
    right > 0 && `It lost ${lost || 'none'} of the ${counted(right, 'fact')} that the base had right there.`,
  );
}
