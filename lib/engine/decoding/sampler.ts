// Draws a reply's tokens from the likeliest few, which the device picks out so that no whole row of logits leaves it.
import { Random, type SeedPath } from '../../random.js';
import type { Prediction } from '../requests.js';

/** The default of `top_k` in transformers. */
export const SAMPLED_FROM = 50;

export type Sampler = (top: NonNullable<Prediction['top']>) => number;

export function samplerOf(temperature: number, seed: SeedPath): Sampler {
  const random = new Random(...seed);
  return ({ tokens, logits }) => {
    const weights = logits.map((logit) => Math.exp((logit - logits[0]) / temperature));
    let left = random.next() * weights.reduce((total, weight) => total + weight);
    return tokens.find((_, index) => (left -= weights[index]) < 0) ?? tokens[0];
  };
}
