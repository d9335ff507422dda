// What runs many members on many prompts at once, on any device. It works on tokens; tokenizer.ts makes them.
import type { Architecture } from './architecture.js';
import type { Population } from './population.js';

export interface GenerationRequest {
  prompt: number[];
  maxTokens: number;
  /** Whether the reply is whole with these tokens. */
  isFinished(tokens: number[]): boolean;
  /** Tokens after which `isFinished` always holds, so that a loop inside a graph can end by itself. */
  endTokens?: number[];
  /** Picks the next token. By default, the likeliest. */
  choose?(logits: Float32Array, tokens: number[], member: number): number;
  /** How `choose` usually picks, so that such a loop can run ahead of it. It changes no reply. */
  draw?: Draw;
}

/** Nucleus sampling: of the nucleus, the token with the greatest probability ÷ −log(its uniform number). */
export interface Draw {
  temperature: number;
  topP: number;
  /** Writes each token's number, strictly between 0 and 1, for one place in the reply. */
  uniforms(place: number, into: Float32Array): void;
}

export interface Generation {
  tokens: number[];
  /** Whether it reached `maxTokens` unfinished. */
  cutOff: boolean;
}

export interface ForcedRequest {
  prompt: number[];
  reply: number[];
}

export interface Prediction {
  likeliest: number;
  /** Of the reader's target. */
  logProbability: number;
  /** Empty unless the reader asked for them. */
  logits: Float32Array;
}

/** Takes one call at a time. */
export interface Decoder {
  readonly architecture: Architecture;
  /** Replies as [member][request]. */
  generate(population: Population, requests: GenerationRequest[]): Promise<Generation[][]>;
  /** Feeds given replies, and gives what `take` makes of the prediction of each token, as [member][request][token]. */
  force<T>(
    population: Population,
    requests: ForcedRequest[],
    take: (prediction: Prediction, request: number, token: number) => T,
    options?: { wantsLogits?: boolean },
  ): Promise<T[][][]>;
}
