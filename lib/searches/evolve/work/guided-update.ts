// A generation's update under guided noise: a direction fitted to the members' fitness, and a step along it.
import { stepAt } from '../../../ero/calibration.js';
import { fitDirection } from '../../../ero/guided/fit.js';
import type { GuidedNoise } from '../../../ero/guided/noise.js';
import { trialPopulation, trialSteps } from '../../../ero/guided/step.js';
import { imputeUnscored, memberFitness, memberOffset, rankMembers, advantagesOf } from '../../../ero/selection.js';
import { Random } from '../../../random.js';
import { summaryOf, type EroSummary, type EvolveRun, type UnitResult } from '../records.js';
import type { Evaluator } from './evaluator.js';
import { anchorsOf } from './readout.js';
import { sample } from './sample.js';

/** The validation prompts on which a generation's steps are tried. */
const STEP_PROMPTS = 8;
/** Each generation holds some of the anchors still, at the start of their replies. All of them would double its cost. */
const ANCHORS = 16;
const ANCHOR_TOKENS = 4;

export async function guidedUpdate(
  run: EvolveRun,
  evaluator: Evaluator,
  noise: GuidedNoise,
  generation: number,
  { fitness, segments = imputeUnscored(fitness, 0), leaders }: UnitResult,
): Promise<Pick<EroSummary, 'update' | 'step'>> {
  const { settings, examples } = run.plan;
  const { engine, mayRound, calibration } = evaluator;
  const last = generation > 0 ? (await summaryOf(run, generation - 1)).step! : calibration.step!;
  const advantages = advantagesOf(segments);
  if (!advantages) return { update: [], step: last };

  await evaluator.mean.at({ generation, offset: [] });
  const direction = await evaluator.direction(generation, async () => {
    const questions = await evaluator.questions('train', (await sample(run, generation)).batch);
    const members = fitness.map((_, member) => memberOffset(settings, member));
    const requests = evaluator.answers(
      questions,
      leaders?.map(({ output }) => output),
    );
    const anchors = new Random(settings.seed, 'anchors', generation)
      .shuffled(settings.readout ? await anchorsOf(run, evaluator) : [])
      .slice(0, ANCHORS)
      .map(({ prompt, reply }) => ({ prompt, reply: reply.slice(0, ANCHOR_TOKENS) }));
    return fitDirection(engine, noise, { generation, requests, anchors, members, advantages, mayRound });
  });
  if (settings.step !== undefined) return { update: [[0, stepAt(settings.step, generation)]], step: last };

  const steps = trialSteps(last, generation);
  const chosen = new Random(settings.seed, 'step', generation).indices(examples.validation.length, STEP_PROMPTS);
  const trial = await evaluator.populationFitness(
    trialPopulation(engine, noise.specs, direction, steps),
    await evaluator.questions('validation', chosen),
    generation,
  );
  const tried = imputeUnscored(trial.fitness);
  const [best, ...others] = rankMembers(tried);
  if (best === undefined) return { update: [], step: steps[0] };
  // A coarse score often cannot tell the steps apart, which is no reason to change.
  const isTie =
    others.length === steps.length - 1 && memberFitness(tried[best]) === memberFitness(tried[others.at(-1)!]);
  const step = isTie ? last : steps[best];
  return { update: [[0, step]], step };
}
