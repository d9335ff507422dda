// Measures noise by what it does: the KL divergence of noisy models' predictions from the base's, in nats a token.
import type { Engine } from '../engine/engine.js';
import { UNPERTURBED, type Population } from '../engine/population.js';
import type { ForcedRequest, Prediction } from '../engine/requests.js';
import type { TensorSpec } from '../model/architecture.js';
import { mean, median } from '../statistics.js';
import type { Offset } from './draws.js';
import type { Noise } from './noise.js';

/** Divergence differs little between random directions, so a few members give its mean. */
const MEMBERS = 6;
/** Only the end of a prompt is read, and its last few predictions are compared. So the probe is short for any task. */
const PROMPT_TOKENS = 96;
export const PROBE_POSITIONS = 12;
/** The probe's directions belong to no generation. */
const GENERATION = -1;

/** The base's probabilities for one token, and their entropy. */
interface Reference {
  probabilities: Float32Array;
  entropy: number;
}

export class Probe {
  private readonly requests: ForcedRequest[];
  private reference?: Reference[][];

  /** The engine must hold the base. */
  constructor(
    private readonly engine: Engine,
    prompts: number[][],
  ) {
    this.requests = prompts.map((prompt) => {
      const tokens = prompt.length > 1 ? prompt.slice(-PROMPT_TOKENS) : [...prompt, ...prompt];
      const start = Math.max(1, tokens.length - PROBE_POSITIONS);
      return { prompt: tokens.slice(0, start), reply: tokens.slice(start) };
    });
  }

  /** NaN if the noise breaks the model. */
  async divergence(noise: Noise): Promise<number> {
    const [reference] = this.reference
      ? [this.reference]
      : await this.predicted(UNPERTURBED, (logits, normaliser) => {
          const probabilities = logits.map((logit) => Math.exp(logit - normaliser));
          return { probabilities, entropy: normaliser - dot(probabilities, logits) };
        });
    this.reference = reference;
    const measured = await this.predicted(membersOf(noise), (logits, normaliser, request, token) => {
      const { probabilities, entropy } = reference[request][token];
      return normaliser - dot(probabilities, logits) - entropy;
    });
    return Math.max(0, mean(measured.flat(2)));
  }

  /** The correlation between reduced precision and float32, in how members differ on the log-probability of each token. */
  async agreement(noise: Noise): Promise<number> {
    const differences = async (mayRound: boolean): Promise<number[]> => {
      const scores = await this.engine.teacherForce(
        { ...membersOf(noise), mayRound },
        this.requests,
        (one) => one.logProbability,
      );
      const rows = scores.map((member) => member.flat());
      return rows.flatMap((row) => row.map((value, token) => value - mean(rows.map((other) => other[token]))));
    };
    const [exact, rounded] = [await differences(false), await differences(true)];
    return dot(exact, rounded) / Math.sqrt(dot(exact, exact) * dot(rounded, rounded));
  }

  /** The median norm of each matrix's input. A mean would be ruled by the few tokens with massive activations. */
  async inputLengths(matrices: TensorSpec[]): Promise<number[]> {
    const lengthsOf = ({ inputs }: Prediction): number[] => inputs!.map((input) => Math.sqrt(dot(input, input)));
    const tokens = (
      await this.engine.teacherForce(UNPERTURBED, this.requests, lengthsOf, { inputs: { matrices, at: () => true } })
    ).flat(2);
    return matrices.map((_, index) => median(tokens.map((lengths) => lengths[index])));
  }

  /** The normaliser is the log-sum-exp of the logits. */
  private predicted<T>(
    population: Population,
    take: (logits: Float32Array, normaliser: number, request: number, token: number) => T,
  ): Promise<T[][][]> {
    const { engine, requests } = this;
    return engine.teacherForce(
      population,
      requests,
      ({ logits, logProbability }, request, token) =>
        take(logits!, logits![requests[request].reply[token]] - logProbability, request, token),
      { logits: true },
    );
  }
}

function membersOf(noise: Noise): Population {
  const offsets = Array.from({ length: MEMBERS }, (_, direction): Offset => [[direction, 1]]);
  return noise.populations(GENERATION, offsets)[0];
}

function dot(a: ArrayLike<number>, b: ArrayLike<number>): number {
  let total = 0;
  for (let i = 0; i < a.length; i++) total += a[i] * b[i];
  return total;
}
