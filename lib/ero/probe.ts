// Measures noise by what it does: the KL divergence of noisy models' predictions from the base's, in nats a token.
import type { Decoder, ForcedRequest } from '../model/decoder.js';
import { alone, type Population } from '../model/population.js';
import { Weights } from '../model/weights.js';
import { mean, sum } from '../statistics.js';
import type { Noise, Offset } from './noise.js';

const MEMBERS = 6;
/** Only the end of a prompt is read, and its last few predictions are compared. So the probe is short for any task. */
const PROMPT_TOKENS = 96;
const POSITIONS = 12;
/** The probe's directions belong to no generation. */
const GENERATION = -1;
const WITH_LOGITS = { wantsLogits: true };

export class Probe {
  private readonly requests: ForcedRequest[];
  private reference?: Float32Array[][];

  constructor(
    private readonly engine: Decoder,
    private readonly base: Weights,
    prompts: number[][],
  ) {
    this.requests = prompts.map((prompt) => {
      const tokens = prompt.length > 1 ? prompt.slice(-PROMPT_TOKENS) : [...prompt, ...prompt];
      const start = Math.max(1, tokens.length - POSITIONS);
      return { prompt: tokens.slice(0, start), reply: tokens.slice(start) };
    });
  }

  /** NaN if the noise breaks the model. */
  async divergence(noise: Noise): Promise<number> {
    const { engine, base, requests } = this;
    this.reference ??= (await engine.force(alone(base), requests, ({ logits }) => logits.slice(), WITH_LOGITS))[0];
    const { reference } = this;
    const measured = await engine.force(
      await this.members(noise),
      requests,
      ({ logits }, request, token) => klDivergence(reference[request][token], logits),
      WITH_LOGITS,
    );
    return Math.max(0, mean(measured.flat(2)));
  }

  /** The correlation between reduced precision and float32, in how members differ on the log-probability of each token. */
  async agreement(noise: Noise): Promise<number> {
    const population = await this.members(noise);
    const differences = async (mayRound: boolean): Promise<number[]> => {
      const scores = await this.engine.force({ ...population, mayRound }, this.requests, (one) => one.logProbability);
      const rows = scores.map((member) => member.flat());
      return rows.flatMap((row) => row.map((value, token) => value - mean(rows.map((other) => other[token]))));
    };
    const [exact, rounded] = [await differences(false), await differences(true)];
    const dot = (a: number[], b: number[]): number => sum(a.map((value, index) => value * b[index]));
    return dot(exact, rounded) / Math.sqrt(dot(exact, exact) * dot(rounded, rounded));
  }

  private async members(noise: Noise): Promise<Population> {
    const offsets = Array.from({ length: MEMBERS }, (_, direction): Offset => [[direction, 1]]);
    return (await noise.batches(this.base, GENERATION, offsets, new Weights()).next()).value;
  }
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
