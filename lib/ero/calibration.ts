// Sets σ and the step from a short probe on training prompts, so that they suit any model.
import type { Engine } from '../engine/engine.js';
import { UNPERTURBED } from '../engine/population.js';
import type { GenerationRequest } from '../engine/requests.js';
import { isMatrix, type TensorSpec } from '../model/architecture.js';
import { noisySpecs } from './evolving.js';
import { GuidedNoise, segmentsOf } from './guided/noise.js';
import { WeightSpaceNoise, type Deviations, type Noise } from './noise.js';
import { Probe, PROBE_POSITIONS } from './probe.js';
import { isMirrored } from './selection.js';
import type { FitnessKind, EroPlan } from './settings.js';

/** What the probe found. A run stores it as the record `calibration`. */
export interface Calibration {
  /** σ over a tensor's RMS. Null where that kind of tensor does not evolve, or Equation 1 sets its noise. */
  sigma: { gains: number | null; matrices: number | null };
  /** The first generation's α. Null under the elite update. */
  step: number | null;
  deviations: Deviations;
  /** Whether products of reduced precision rank the members, and the correlation with float32 that decided it. */
  rounding?: { isUsed: boolean; agreement?: number };
}

type Group = keyof Calibration['sigma'];

/** A few prompts are enough, since σ is only needed to within a factor of 1.5. */
export const PROBE_PROMPTS = 3;
/** The KL divergence that a member's noise should cause. A score of text needs more, since it sees only changed replies. */
const MEMBER_DIVERGENCE: Record<FitnessKind, Record<Group, number>> = {
  'log-probability': { gains: 0.015, matrices: 0.03 },
  score: { gains: 0.08, matrices: 0.16 },
};
/**
 * The line search for the first guided step is centred on this × √directions. A far longer step can win on validation,
 * by removing the base model's commonest error, but it adds noise that later steps do not remove.
 */
const GUIDED_STEP = 3;
/** Noise on outputs leaves no trace in the weights, so it can be larger, which keeps it clear of rounding. */
const GUIDED_DIVERGENCE = 0.1;
/**
 * The divergence that the first update should cause, if all its prompts agree. On log-probability they nearly do, and
 * four times this ruins a model. On a score of text they seldom do, which shortens the update.
 */
const STEP_DIVERGENCE: Record<FitnessKind, number> = { 'log-probability': 0.03, score: 0.1 };
/** Less noise is enough to change a reply of over `tokens` tokens, so the target divergences shrink, down to `least` of their size. */
const SHORT_REPLY = { tokens: 16, least: 1 / 8 };
/** The step has fallen to 1/√2 of its first size after this many generations. */
const STEP_DECAY = 20;
/** Attention's value and output matrices teach the most for the harm that noise does them, so they get more of it. */
const EMPHASIS = { names: /\.[vo]_proj\.weight$/, factor: 4 };
/** At this correlation with float32, reduced precision needs 25% more members for as good an update, and runs 50% more in the same time. */
const MIN_AGREEMENT = 0.9;
/** Where the search for σ starts, and the most that it gives. */
const SIGMA_RANGES = { weights: { first: 0.02, most: 0.25 }, outputs: { first: 0.3, most: 2 } };
/** The search for σ ends once a round changes it by less than `tolerance` times. A search gains nothing from a closer σ. */
const SIGMA_SEARCH = { rounds: 4, tolerance: 1.5 };
/** Divergence grows as the square of the noise only nearby, so one estimate may scale the noise by at most this. */
const MAX_SCALING = 8;

export async function calibrate(plan: EroPlan, engine: Engine, requests: GenerationRequest[]): Promise<Calibration> {
  const { settings, fitness, generator = 'stream' } = plan;
  const { epsilon, population, seed } = settings;
  if (settings.noise === 'sampled') {
    // Rounding only adds a little to the noise of sampling, and each reply gets its true score.
    const rounding = engine.limits.canRound ? { isUsed: true } : undefined;
    return { sigma: { gains: null, matrices: null }, step: null, deviations: {}, rounding };
  }
  const isGuided = settings.noise === 'guided';
  const specs = noisySpecs(engine.architecture, settings);
  const probe = new Probe(
    engine,
    requests.map(({ prompt }) => prompt),
  );
  const share = fitness === 'score' ? await divergenceShare(engine, requests) : 1;
  const none = Object.fromEntries(specs.map(({ name }) => [name, 0]));
  const noiseOf = (deviations: Deviations): Noise =>
    isGuided
      ? new GuidedNoise(engine, { seed, segments: Math.min(segmentsOf(plan), PROBE_POSITIONS) }, deviations)
      : // Low-rank noise stands in for dense: entry for entry it is as large, and it runs in a batch.
        new WeightSpaceNoise(engine, { ...settings, noise: 'low-rank' }, { ...none, ...deviations }, generator);
  const divergence = (deviations: Deviations): Promise<number> => probe.divergence(noiseOf(deviations));

  const given = { gains: settings.sigmaGains, matrices: settings.sigma };
  const sigma: Calibration['sigma'] = { gains: null, matrices: null };
  const deviations: Deviations = {};
  for (const group of new Set(specs.map(groupOf))) {
    const own = specs.filter((spec) => groupOf(spec) === group);
    const moments = await engine.weights.forEach(own, (spec) => engine.weights.moments(spec));
    if (epsilon !== undefined && given[group] === undefined) {
      own.forEach(({ name }, index) => (deviations[name] = epsilon * Math.abs(moments[index].mean)));
      continue;
    }
    // Guided noise is as large as what noise of that σ on the matrix would do to its output.
    const factors = isGuided
      ? await probe.inputLengths(own)
      : own.map(({ name }) => (EMPHASIS.names.test(name) ? EMPHASIS.factor : 1));
    const at = (sigma: number): Deviations =>
      Object.fromEntries(own.map(({ name }, index) => [name, sigma * moments[index].rms * factors[index]]));
    const wanted = share * (isGuided ? GUIDED_DIVERGENCE : MEMBER_DIVERGENCE[fitness][group]);
    sigma[group] =
      given[group] ??
      (await searchSigma(wanted, SIGMA_RANGES[isGuided ? 'outputs' : 'weights'], (sigma) => divergence(at(sigma))));
    Object.assign(deviations, at(sigma[group]));
  }

  let rounding: Calibration['rounding'];
  if (engine.limits.canRound) {
    const agreement = Number((await probe.agreement(noiseOf(deviations))).toFixed(3)) || 0;
    rounding = { isUsed: settings.precision === 'reduced' || agreement >= MIN_AGREEMENT, agreement };
  }

  if (settings.update === 'elite') return { sigma, deviations, rounding, step: null };
  // An update is α/√directions as long as a member's noise, and divergence grows with the square of that length.
  const directions = isMirrored(settings) ? population / 2 : population;
  // Under guided noise, this only centres the first line search.
  if (isGuided)
    return { sigma, deviations, rounding, step: settings.step ?? toTwoDigits(GUIDED_STEP * Math.sqrt(directions)) };
  const step =
    settings.step ??
    toTwoDigits(Math.sqrt(directions) * noiseScaling(share * STEP_DIVERGENCE[fitness], await divergence(deviations)));
  return { sigma, deviations, rounding, step };
}

/** Late steps are smaller, since each adds noise that no later one removes. The run's length plays no part. */
export function stepAt(first: number, generation: number): number {
  return first / Math.sqrt(1 + generation / STEP_DECAY);
}

/** The factor by which the target divergences shrink for these prompts' replies. */
async function divergenceShare(engine: Engine, requests: GenerationRequest[]): Promise<number> {
  const { tokens, least } = SHORT_REPLY;
  const capped = requests.map((request) => ({ ...request, maxTokens: Math.min(request.maxTokens, tokens / least) }));
  const [replies] = await engine.generate(UNPERTURBED, capped);
  return Math.min(1, (tokens * replies.length) / replies.flatMap((reply) => reply.tokens).length);
}

async function searchSigma(
  wanted: number,
  { first, most }: typeof SIGMA_RANGES.weights,
  divergenceAt: (sigma: number) => Promise<number>,
): Promise<number> {
  let sigma = first;
  for (let round = 0; round < SIGMA_SEARCH.rounds; round++) {
    const factor = noiseScaling(wanted, await divergenceAt(sigma));
    sigma = Math.min(most, sigma * factor);
    if (factor > 1 / SIGMA_SEARCH.tolerance && factor < SIGMA_SEARCH.tolerance) break;
  }
  return toTwoDigits(sigma);
}

/** By how much noise must grow to cause the wanted divergence. */
function noiseScaling(wanted: number, measured: number): number {
  return Math.min(MAX_SCALING, Math.max(1 / MAX_SCALING, Math.sqrt(wanted / measured) || 0));
}

function groupOf(spec: TensorSpec): Group {
  return isMatrix(spec) ? 'matrices' : 'gains';
}

/** To the two digits that are shown, so that passing the shown value gives the same run. */
function toTwoDigits(value: number): number {
  return Number(value.toPrecision(2));
}
