// The cheap alternative to evolving: the base model, with a few training examples in its prompt.
import { tokenizeRequest } from '../../../engine/replies.js';
import { BASE } from '../../../ero/mean.js';
import { InputError } from '../../../errors.js';
import { shortHash } from '../../../hash.js';
import { Random } from '../../../random.js';
import { mean, minBy } from '../../../statistics.js';
import { numbered } from '../../../store/records.js';
import type { Question } from '../../../tasks/example.js';
import type { Judged } from '../../../tasks/scores/scores.js';
import type { FewShotReplies } from '../outcome.js';
import type { EvolvePlan } from '../plan.js';
import type { EvolveRun, Leader, Sample, UnitResult } from '../records.js';
import type { Evaluator } from '../work/evaluator.js';
import { unitName } from '../work/sample.js';
import { answerShots, hasTemplate, SEPARATOR, SHOTS, withShots, type Shot } from './shots.js';

/** The prompt is scored on this share of as many examples as the run has read, which leaves room for drift within a tenth. */
const SHARE_OF_WORK = 0.04;
/** On fewer than `least`, an interval says little. The part grows in steps, so that a short extension asks nothing. */
const PART = { least: 32, step: 16 };

/** Leaves the weights at the base. Undefined if there is no shot to show, or no room for one. */
export async function fewShotReplies(
  run: EvolveRun,
  evaluator: Evaluator,
  generations: number,
): Promise<FewShotReplies | undefined> {
  const { isArc, examples, settings, unitSizes } = run.plan;
  if (isArc || examples.heldOut.length === 0) return undefined;
  const heldOut = await evaluator.questions('heldOut');
  const order = new Random(settings.seed, 'few-shot', 'part').indices(heldOut.length);
  const part = order.slice(0, partSize(run.plan, generations));
  const questions = part.map((index) => heldOut[index]);
  const { source, shots: wanted } = await chooseShots(run, evaluator, generations);
  const shots = fitting(evaluator, wanted, questions);
  if (shots.length === 0) return undefined;

  const isChat = hasTemplate(evaluator.checkpoint.tokenizer);
  // With no end of turn, the model would go on to make up the next example.
  const stop = isChat || shots.some(({ reply }) => reply.includes(SEPARATOR)) ? [] : [SEPARATOR];
  // Named by the shots, so an extended run asks again only if it has found better ones.
  const records = run.records.at('base').at(`few-shot-${shortHash(JSON.stringify(shots))}`);
  const replies: Judged[] = [];
  while (replies.length < part.length) {
    const page = questions.slice(replies.length, replies.length + unitSizes.replies);
    const work = async (): Promise<Judged[]> => {
      const prompts = page.map((question) => withShots(question, shots, isChat));
      return evaluator.askAs(await evaluator.writtenOut(BASE), page, prompts, stop);
    };
    replies.push(...(await records.once(numbered(replies.length), work)));
  }
  return { source, shots: shots.map(({ example }) => example.id), part, replies: replies.slice(0, part.length) };
}

/** How many held-out examples the prompt is scored on. The run's work is a low estimate, in examples read in float32. */
export function partSize({ settings, examples }: EvolvePlan, generations: number): number {
  const { noise, population, batch, validateEvery } = settings;
  // Members that share their prompts cost about one reading between them. Others cost half of one each.
  const members = noise === 'guided' || noise === 'sampled' ? batch : (population * batch) / 2;
  const validations = 1 + Math.ceil(generations / validateEvery);
  const work = generations * members + validations * examples.validation.length + 2 * examples.heldOut.length;
  return Math.max(PART.least, PART.step * Math.floor((SHARE_OF_WORK * work) / PART.step));
}

/** The training answers, unless there are none or the score prefers replies that the run has seen. */
async function chooseShots(
  run: EvolveRun,
  evaluator: Evaluator,
  generations: number,
): Promise<{ source: FewShotReplies['source']; shots: Shot[] }> {
  const { fitness, settings } = run.plan;
  const train = await evaluator.questions('train');
  const seen = fitness === 'score' ? await bestSeen(run, generations) : [];
  if (train.every(({ answer }) => answer !== undefined)) {
    const shots = answerShots(train, new Random(settings.seed, 'few-shot', 'shots'));
    if (seen.length === 0) return { source: 'answers', shots };
    // A score may want a form of reply that a bare answer does not have.
    const judged = await evaluator.judgeTexts(
      shots.map(({ reply }) => reply),
      shots.map(({ example }) => example),
    );
    const scores = judged.map(({ score }) => score ?? -Infinity);
    if (mean(scores) >= mean(seen.map(([, { score }]) => score!))) return { source: 'answers', shots };
  }
  return { source: 'replies', shots: seen.map(([index, { output }]) => ({ example: train[index], reply: output })) };
}

/** The members' best replies, to different training examples. Of equals, the earliest. */
async function bestSeen(run: EvolveRun, generations: number): Promise<[example: number, Leader][]> {
  const best = new Map<number, Leader>();
  for (let generation = 0; generation < generations; generation++) {
    const records = run.generation(generation);
    const { batch, units } = await records.read<Sample>('sample');
    for (const name of units.flatMap((own, island) => own.map((_, unit) => unitName(island, unit)))) {
      const { leaders = [] } = await records.read<UnitResult>(name);
      for (const [prompt, leader] of leaders.entries()) {
        if (leader.score === null || leader.score <= (best.get(batch[prompt])?.score ?? -Infinity)) continue;
        best.delete(batch[prompt]);
        best.set(batch[prompt], leader);
      }
    }
  }
  return [...best].sort(([, a], [, b]) => b.score! - a.score!).slice(0, SHOTS.least);
}

/** As many of the shots as the engine has room for before every question, and as the chat template accepts. */
function fitting({ engine, checkpoint: { tokenizer } }: Evaluator, shots: Shot[], questions: Question[]): Shot[] {
  const isChat = hasTemplate(tokenizer);
  const fit = (some: Shot[], question: Question): boolean => {
    try {
      const { prompt, maxTokens } = tokenizeRequest(tokenizer, { ...withShots(question, some, isChat), stop: [] });
      return prompt.length + maxTokens <= engine.limits.longest;
    } catch (error) {
      if (error instanceof InputError) return false;
      throw error;
    }
  };
  let kept = shots;
  for (const question of questions) {
    // The longest goes first, so that most stay.
    while (kept.length > 0 && !fit(kept, question)) kept = kept.toSpliced(kept.indexOf(minBy(kept, brevity)), 1);
  }
  return kept;
}

function brevity({ example, reply }: Shot): number {
  return -JSON.stringify([example.messages, reply]).length;
}
