// What the engine is asked, and what it answers. It works on tokens; replies.ts works on text.
import type { TensorSpec } from '../model/architecture.js';

export interface GenerationRequest {
  prompt: number[];
  maxTokens: number;
  /** Whether the reply is whole with these tokens. */
  isFinished(tokens: number[]): boolean;
  /** Picks the next token. By default, the likeliest. */
  choose?(logits: Float32Array, tokens: number[], member: number): number;
}

export interface Generation {
  tokens: number[];
  /** Whether it reached `maxTokens` unfinished. */
  cutOff: boolean;
}

/** For teacher forcing: the reply is given, and the model's predictions of it are measured. */
export interface ForcedRequest {
  prompt: number[];
  reply: number[];
}

/** What else the device should return, beside one number for each prediction. */
export interface ExtraOutputs {
  logits?: boolean;
  /** How many of the likeliest tokens, with their logits. */
  top?: number;
  /** The input activations of some matrices and the last hidden state, at the tokens of a reply that `at` picks. */
  inputs?: { matrices: TensorSpec[]; at(request: number, token: number): boolean };
}

export interface Prediction {
  /** Of a generated token. */
  likeliest: number;
  /** Of a forced token. */
  logProbability: number;
  logits?: Float32Array;
  /** Likeliest first. */
  top?: { tokens: number[]; logits: Float32Array };
  /** In the order of the wanted matrices. */
  inputs?: Float32Array[];
  hidden?: Float32Array;
}
