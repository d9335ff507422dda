// What a run fits its readout to: the training answers, or under sampled noise each generation's best replies.
import type { Offset } from '../../../ero/draws.js';
import type { StoredDirection } from '../../../ero/guided/direction.js';
import { BASE, type Point } from '../../../ero/mean.js';
import { lessonOf, recordAnchors, type Anchor } from '../../../ero/readout/anchors.js';
import { fitReadout, type Fitting, type Lesson } from '../../../ero/readout/fit.js';
import { READOUT } from '../../../ero/readout/space.js';
import { elitesOf } from '../../../ero/sampled.js';
import { imputeUnscored } from '../../../ero/selection.js';
import { Random } from '../../../random.js';
import type { EvolveRun, UnitResult } from '../records.js';
import type { Evaluator } from './evaluator.js';
import { sample } from './sample.js';

type Closeness = Pick<Fitting, 'ridge' | 'iterations'>;

/** Answers are right, so they are fitted closely. Elites are partly luck, and the next generation goes on from their fit. */
const TO_ANSWERS: Closeness = { ridge: 1, iterations: 20 };
const TO_ELITES: Closeness = { ridge: 3, iterations: 8 };
/** Label smoothing. Certainty would need ever larger weights, which reach other replies. */
const ANSWER_SHARE = 0.98;
/** Bounds the forward pass of one fit to answers. */
const MAX_EXAMPLES = 1024;
const MAX_TOKENS = 65_536;

/** The model at a point, with its readout fitted to the answers. The search itself goes on without that fit, which would leave it no errors to learn from. */
export async function fittedToAnswers(run: EvolveRun, evaluator: Evaluator, point: Point): Promise<Point> {
  const { settings, examples } = run.plan;
  await recordFit(run, evaluator, point, TO_ANSWERS, async () => {
    const chosen = new Random(settings.seed, 'answers', point.generation).indices(examples.train.length, MAX_EXAMPLES);
    let room = MAX_TOKENS;
    return evaluator
      .answers(await evaluator.questions('train', chosen))
      .filter(({ prompt, reply }, index) => (room -= prompt.length + reply.length) >= 0 || index === 0)
      .map((request) => ({ ...request, share: ANSWER_SHARE, weight: 1 }));
  });
  return { ...point, offset: [...point.offset, READOUT] };
}

export async function sampledUpdate(
  run: EvolveRun,
  evaluator: Evaluator,
  generation: number,
  { fitness, tokens }: UnitResult,
): Promise<Offset> {
  const elites = elitesOf(imputeUnscored(fitness, 0));
  if (elites.length === 0) return [];
  await recordFit(run, evaluator, { generation, offset: [] }, TO_ELITES, async () => {
    const questions = await evaluator.questions('train', (await sample(run, generation)).batch);
    const prompts = questions.map((question) => evaluator.checkpoint.tokenizer.prompt(question.messages, question));
    return elites.map(({ member, prompt, ...pull }) => ({
      prompt: prompts[prompt],
      reply: tokens![member][prompt],
      ...pull,
    }));
  });
  return [READOUT];
}

export function anchorsOf(run: EvolveRun, evaluator: Evaluator): Promise<Anchor[]> {
  return run.records.once('anchors', async () => {
    await evaluator.mean.at(BASE);
    return recordAnchors(evaluator.engine, evaluator.checkpoint, evaluator.mayRound);
  });
}

async function recordFit(
  run: EvolveRun,
  evaluator: Evaluator,
  point: Point,
  closeness: Closeness,
  lessons: () => Promise<Lesson[]>,
): Promise<void> {
  await run.generation(point.generation).once<StoredDirection>('readout', async () => {
    const all = [...(await lessons()), ...(await anchorsOf(run, evaluator)).map(lessonOf)];
    await evaluator.mean.at(point);
    const random = new Random(run.plan.settings.seed, 'readout', point.generation);
    return fitReadout(evaluator.engine, all, { ...closeness, mayRound: evaluator.mayRound, random });
  });
}
