// Sets σ and the step from a short probe, so that they suit any model. Noise is measured by what it does: the
// KL divergence of a noisy model's predictions from the base's, on the text of a few training prompts.
import { isMatrix, tensorSpecs, type TensorSpec, type Weights } from '../model/architecture.js';
import type { Engine, ForcedRequest } from '../model/engine.js';
import { alone } from '../model/population.js';
import type { ChatTokenizer } from '../model/tokenizer.js';
import { Random } from '../random.js';
import { mean } from '../statistics.js';
import type { Example } from './example.js';
import { Noise, type Deviations, type Offset } from './noise.js';
import type { EvolvePlan } from './plan.js';
import type { Calibration } from './records.js';

type Group = keyof Calibration['sigma'];

/** Nats a token that each group's noise should cost. A score of text needs more, since it sees only changed replies. */
const MEMBER_DIVERGENCE: Record<EvolvePlan['fitness'], number> = { 'log-probability': 0.02, score: 0.08 };
/** Nats a token that each group's share of the first update should cost, if all prompts agree on it. */
const STEP_DIVERGENCE = 0.02;
/** The step has fallen to 1/√2 of its first size after this many generations. */
const STEP_DECAY = 10;
const PROBE = { prompts: 4, promptTokens: 96, positions: 16, members: 4, rounds: 3, firstSigma: 0.04, maxSigma: 0.25 };
/** The probe's directions belong to no generation. */
const PROBE_GENERATION = -1;

export async function calibrate(
  { settings, fitness, examples }: EvolvePlan,
  engine: Engine,
  tokenizer: ChatTokenizer,
  base: Weights,
  readTraining: (indices: number[]) => Promise<Example[]>,
): Promise<Calibration> {
  const specs = tensorSpecs(engine.architecture);
  const evolving: Group[] = settings.noise === 'gains' ? ['gains'] : ['gains', 'matrices'];
  const given = { gains: settings.sigmaGains, matrices: settings.sigma };
  const chosen = new Random(settings.seed, 'probe').indices(examples.train.length, PROBE.prompts);
  const requests = (await readTraining(chosen)).map(({ messages }) => probeText(tokenizer.prompt(messages)));
  const probe = new Probe(engine, base, requests);

  const sigma: Calibration['sigma'] = { gains: null, matrices: null };
  const deviations: Deviations = {};
  const costs: number[] = [];
  for (const group of evolving) {
    const sizes = specs
      .filter((spec) => groupOf(spec) === group)
      .map(({ name }) => ({ name, ...moments(base.get(name)!) }));
    const relative = (factor: number): Deviations =>
      Object.fromEntries(sizes.map(({ name, rms }) => [name, factor * rms]));
    const noiseOf = (own: Deviations): Noise =>
      new Noise({ ...settings, noise: probeKind(group) }, specs, withZeros(specs, own, group));
    const { epsilon } = settings;
    if (epsilon !== undefined && given[group] === undefined) {
      for (const { name, mean } of sizes) deviations[name] = epsilon * Math.abs(mean);
    } else {
      sigma[group] = given[group] ?? (await probe.sigmaFor(noiseOf(relative(1)), MEMBER_DIVERGENCE[fitness]));
      Object.assign(deviations, relative(sigma[group]));
    }
    costs.push(MEMBER_DIVERGENCE[fitness]);
  }
  // A weighted update is α/√pairs as long as a member's noise, and divergence grows with the square of that length.
  const step = Math.sqrt(((settings.population / 2) * STEP_DIVERGENCE) / mean(costs));
  return { sigma, deviations, step: settings.update === 'elite' ? null : (settings.step ?? rounded(step)) };
}

/** Late steps are smaller, since each adds noise that no later one removes. The run's length plays no part. */
export function stepAt(first: number, generation: number): number {
  return first / Math.sqrt(1 + generation / STEP_DECAY);
}

class Probe {
  private reference?: Float32Array[][];

  constructor(
    private readonly engine: Engine,
    private readonly base: Weights,
    private readonly requests: ForcedRequest[],
  ) {}

  /** The multiple of `noise` that costs the wanted divergence. */
  async sigmaFor(noise: Noise, wanted: number): Promise<number> {
    let sigma = PROBE.firstSigma;
    for (let round = 0; round < PROBE.rounds; round++) {
      const ratio = Math.sqrt(wanted / (await this.divergence(noise, sigma)));
      // Far from the target the square law does not hold, and a broken model gives no number at all.
      sigma = Math.min(PROBE.maxSigma, sigma * Math.min(4, Math.max(0.25, ratio || 0)));
      if (Math.abs(ratio - 1) < 0.2) break;
    }
    return rounded(sigma);
  }

  async divergence(noise: Noise, scale: number): Promise<number> {
    const { engine, base, requests } = this;
    const options = { wantsLogits: true };
    const reference = (this.reference ??= (
      await engine.force(alone(base), requests, ({ logits }) => logits.slice(), options)
    )[0]);
    const offsets = Array.from({ length: PROBE.members }, (_, direction): Offset => [[direction, scale]]);
    const divergences: number[] = [];
    for await (const population of noise.batches(base, PROBE_GENERATION, offsets, new Map())) {
      const measured = await engine.force(
        population,
        requests,
        ({ logits }, request, token) => klDivergence(reference[request][token], logits),
        options,
      );
      divergences.push(...measured.flat(2));
    }
    return Math.max(0, mean(divergences));
  }
}

function probeText(prompt: number[]): ForcedRequest {
  const tokens = prompt.length > 1 ? prompt.slice(0, PROBE.promptTokens) : [...prompt, ...prompt];
  const start = Math.max(1, tokens.length - PROBE.positions);
  return { prompt: tokens.slice(0, start), reply: tokens.slice(start) };
}

function groupOf(spec: TensorSpec): Group {
  return isMatrix(spec) ? 'matrices' : 'gains';
}

/** Low-rank noise stands in for dense: entry for entry it is as large, and it runs in a batch. */
function probeKind(group: Group): 'gains' | 'low-rank' {
  return group === 'gains' ? 'gains' : 'low-rank';
}

/** A batch with noise on matrices needs a deviation for the vectors too. */
function withZeros(specs: TensorSpec[], deviations: Deviations, group: Group): Deviations {
  const vectors = group === 'matrices' ? specs.filter((spec) => !isMatrix(spec)) : [];
  return { ...Object.fromEntries(vectors.map(({ name }) => [name, 0])), ...deviations };
}

function moments(tensor: Float32Array): { mean: number; rms: number } {
  let total = 0;
  let squares = 0;
  for (let i = 0; i < tensor.length; i++) {
    total += tensor[i];
    squares += tensor[i] * tensor[i];
  }
  return { mean: total / tensor.length, rms: Math.sqrt(squares / tensor.length) };
}

/** KL(p ‖ q), from logits. */
function klDivergence(p: Float32Array, q: Float32Array): number {
  let [topP, topQ] = [-Infinity, -Infinity];
  for (let i = 0; i < p.length; i++) {
    topP = Math.max(topP, p[i]);
    topQ = Math.max(topQ, q[i]);
  }
  let [sumP, sumQ, difference] = [0, 0, 0];
  for (let i = 0; i < p.length; i++) {
    const weight = Math.exp(p[i] - topP);
    sumP += weight;
    sumQ += Math.exp(q[i] - topQ);
    difference += weight * (p[i] - topP - (q[i] - topQ));
  }
  return difference / sumP + Math.log(sumQ / sumP);
}

/** To the two digits that are shown, so that passing the shown value gives the same run. */
function rounded(value: number): number {
  return Number(value.toPrecision(2));
}
