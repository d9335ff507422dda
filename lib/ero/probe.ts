// Measures noise by what it does: the KL divergence of noisy models' predictions from the base's, in nats a token.
import type { Decoder, ForcedRequest } from '../model/decoder.js';
import { alone } from '../model/population.js';
import { Weights } from '../model/weights.js';
import { mean } from '../statistics.js';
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
    const offsets = Array.from({ length: MEMBERS }, (_, direction): Offset => [[direction, 1]]);
    const divergences: number[] = [];
    for await (const population of noise.batches(base, GENERATION, offsets, new Weights())) {
      const measured = await engine.force(
        population,
        requests,
        ({ logits }, request, token) => klDivergence(reference[request][token], logits),
        WITH_LOGITS,
      );
      divergences.push(...measured.flat(2));
    }
    return Math.max(0, mean(divergences));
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
