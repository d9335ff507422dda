// How far a model has moved from the base on prompts that have nothing to do with its task.
import { UNPERTURBED } from '../../../engine/population.js';
import type { ForcedRequest } from '../../../engine/requests.js';
import { BASE, type Point } from '../../../ero/mean.js';
import { shortHash } from '../../../hash.js';
import { mean, sum } from '../../../statistics.js';
import type { Records } from '../../../store/records.js';
import type { EvolveRun } from '../records.js';
import type { Evaluator } from '../work/evaluator.js';
import { changeOf, hasChanged, UNRELATED, unrelatedRequests, type Change } from './unrelated.js';

export interface Drift {
  /** The winner's KL divergence from the base along the base's greedy replies, in nats a token. */
  kl: number;
  /** The share of the replies that lost or gained the right fact, or kept under half of their words. */
  changed: number;
  prompts: number;
  /** How many facts the base had right, and how many of those the winner has not. */
  right: number;
  lost: number;
}

/** `outcomes/GENERATIONS/drift` */
export interface DriftRecord {
  figures: Drift;
  replies: { prompt: string; base: string; best: string; change: Change }[];
}

/** The likely tokens of one prediction, with their log-probabilities. */
interface Likely {
  tokens: number[];
  logProbabilities: number[];
}

/** `base/unrelated-HASH` holds one for each prompt: the base's reply, and its prediction of each token. */
interface Reference extends ForcedRequest {
  predictions: Likely[];
}

/** Rarer tokens count as one, which keeps the record small and makes the divergence a close lower bound. */
const LEAST_PROBABILITY = 1e-4;
/** The probability that is left for the rare tokens is a difference, so below this it is only rounding. */
const LEAST_REST = 1e-6;

/** Best recorded while the engine still holds the base. Undefined if the engine has no room for the prompts. */
export async function referencesOf(run: EvolveRun, evaluator: Evaluator): Promise<Reference[] | undefined> {
  const { engine, checkpoint } = evaluator;
  const requests = unrelatedRequests(checkpoint.tokenizer);
  if (requests.some(({ prompt, maxTokens }) => prompt.length + maxTokens > engine.limits.longest)) return undefined;
  // Named by the prompts, so that a run which another version resumes compares like with like.
  return run.records.at('base').once(`unrelated-${shortHash(JSON.stringify(requests))}`, async () => {
    const predictions = requests.map((): Likely[] => []);
    const noting = requests.map((request, index) => ({
      ...request,
      choose(logits: Float32Array): number {
        const likeliest = argMax(logits);
        predictions[index].push(likelyOf(logits, logits[likeliest]));
        return likeliest;
      },
    }));
    const [replies] = await engine.generate(await evaluator.writtenOut(BASE), noting);
    return requests.map(({ prompt }, index) => ({
      prompt,
      reply: replies[index].tokens,
      predictions: predictions[index],
    }));
  });
}

/** Leaves the weights at `winner`, which is undefined if the base has won. */
export async function driftOf(
  run: EvolveRun,
  evaluator: Evaluator,
  records: Records,
  winner: Point | undefined,
): Promise<Drift | undefined> {
  const references = await referencesOf(run, evaluator);
  if (!references) return undefined;
  const { figures } = await records.once<DriftRecord>('drift', async () => {
    const { kl, replies: tokens } = winner
      ? await measure(evaluator, winner, references)
      : { kl: 0, replies: references.map(({ reply }) => reply) };
    const replies = UNRELATED.map((unrelated, index) => {
      const [base, best] = [references[index].reply, tokens[index]].map((one) =>
        evaluator.checkpoint.tokenizer.decode(one),
      );
      return { prompt: unrelated.prompt, base, best, change: changeOf(unrelated, base, best) };
    });
    const changed = mean(replies.map(({ change }) => Number(hasChanged(change))));
    const right = replies.filter(({ base }, index) => UNRELATED[index].fact?.test(base)).length;
    const lost = replies.filter(({ change }) => change === 'lost').length;
    return { figures: { kl, changed, prompts: replies.length, right, lost }, replies };
  });
  return figures;
}

async function measure(
  evaluator: Evaluator,
  point: Point,
  references: Reference[],
): Promise<{ kl: number; replies: number[][] }> {
  const { engine, checkpoint } = evaluator;
  const [steps] = await engine.teacherForce(
    await evaluator.writtenOut(point),
    references,
    ({ logits, logProbability }, request, token) => {
      const { reply, predictions } = references[request];
      const kl = divergence(predictions[token], logits!, logits![reply[token]] - logProbability);
      return { kl, agrees: argMax(logits!) === reply[token] };
    },
    { logits: true },
  );
  // A model that agrees at every token gives the same reply, so only the others are written again.
  const departing = [...steps.keys()].filter((index) => steps[index].some(({ agrees }) => !agrees));
  const requests = unrelatedRequests(checkpoint.tokenizer).filter((_, index) => departing.includes(index));
  const [written] = departing.length > 0 ? await engine.generate(UNPERTURBED, requests) : [[]];
  return {
    kl: Math.max(0, mean(steps.flat().map(({ kl }) => kl))),
    replies: references.map(({ reply }, index) => written[departing.indexOf(index)]?.tokens ?? reply),
  };
}

function argMax(values: Float32Array): number {
  let best = 0;
  for (let index = 1; index < values.length; index++) if (values[index] > values[best]) best = index;
  return best;
}

function likelyOf(logits: Float32Array, largest: number): Likely {
  let total = 0;
  for (const logit of logits) total += Math.exp(logit - largest);
  const normaliser = largest + Math.log(total);
  const least = normaliser + Math.log(LEAST_PROBABILITY);
  const tokens: number[] = [];
  for (let token = 0; token < logits.length; token++) if (logits[token] >= least) tokens.push(token);
  return { tokens, logProbabilities: tokens.map((token) => Number((logits[token] - normaliser).toFixed(6))) };
}

/** The normaliser is the log-sum-exp of the logits. */
function divergence({ tokens, logProbabilities }: Likely, logits: Float32Array, normaliser: number): number {
  const [base, other] = [logProbabilities, tokens.map((token) => logits[token] - normaliser)].map((likely) => [
    ...likely,
    Math.log(Math.max(LEAST_REST, 1 - sum(likely.map(Math.exp)))),
  ]);
  return sum(base.map((logProbability, index) => Math.exp(logProbability) * (logProbability - other[index])));
}
