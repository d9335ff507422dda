// Scores a run's winner on the held-out examples, beside the base and the cheap alternatives.
import { commonestAnswer } from '../../../tasks/answers.js';
import type { Judged } from '../../../tasks/scores/scores.js';
import { driftOf } from '../baselines/drift.js';
import { fewShotReplies } from '../baselines/few-shot.js';
import { againstFewShot, compare, type Outcome } from '../outcome.js';
import type { Candidate, EvolveRun } from '../records.js';
import type { Evaluator } from './evaluator.js';

type Scored = 'validation' | 'heldOut';

/** All of the winner's work comes first and then all of the base's, since the way back from the base replays the run. */
export async function judgeWinner(
  run: EvolveRun,
  evaluator: Evaluator,
  winner: Candidate,
  generations: number,
): Promise<Outcome> {
  const records = run.outcome(generations);
  const isBase = winner.kind === 'base';
  const drift = await driftOf(run, evaluator, records, isBase ? undefined : winner);
  // A member was validated with its noise added on the fly, so it is scored again as it will be exported.
  const earlier = winner.kind === 'mean' ? run.generation(winner.generation).at('mean') : undefined;
  const best = (split: Scored): Promise<Judged[]> =>
    isBase
      ? evaluator.baseReplies(split)
      : evaluator.replies(records, split, () => evaluator.writtenOut(winner), earlier);
  const evolved = { validation: await best('validation'), heldOut: await best('heldOut') };

  const answer = run.plan.isArc ? undefined : commonestAnswer(await evaluator.questions('train'));
  const against = async (split: Scored): Promise<Outcome['heldOut']> => {
    const questions = await evaluator.questions(split);
    const commonest =
      answer === undefined ? undefined : { answer, replies: await evaluator.judgeConstantReply(answer, questions) };
    const comparison = compare(questions, await evaluator.baseReplies(split), evolved[split], commonest);
    const prompted = comparison && split === 'heldOut' && (await fewShotReplies(run, evaluator, generations));
    return prompted ? { ...comparison, fewShot: againstFewShot(questions, evolved[split], prompted) } : comparison;
  };
  return { winner, train: (await against('validation'))!, heldOut: await against('heldOut'), drift };
}
