import { streamKey, streamWord, type SeedPath } from '../random.js';

export interface Sampling {
  temperature: number;
  topP: number;
}

/** A token this much less likely than the likeliest, as a logarithm, is never drawn. Leaving those out saves sorting a whole vocabulary. */
const NEGLIGIBLE = -12;

/** After so many refused draws the model has nothing sensible to say, and its last draw stands. */
const MAX_DRAWS = 300;

/** Draws again, without the refused token, until one is allowed. */
export function sampleAllowed(
  logits: Float32Array,
  sampling: Sampling,
  seed: SeedPath,
  isAllowed: (token: number) => boolean,
): number {
  const left = logits.slice();
  for (let draws = 1; ; draws++) {
    const token = sampleToken(left, sampling, seed);
    if (isAllowed(token) || draws === MAX_DRAWS) return token;
    left[token] = -Infinity;
  }
}

/**
 * Draws from the nucleus by the Gumbel-max trick. Each token has noise of its own, so the rounding that a batch's other
 * prompts cause in the logits can change the draw only at a near tie.
 */
function sampleToken(logits: Float32Array, { temperature, topP }: Sampling, seed: SeedPath): number {
  const highest = logits.reduce((most, logit) => Math.max(most, logit), -Infinity);
  if (temperature === 0) return logits.indexOf(highest);
  const likely: { token: number; logWeight: number }[] = [];
  logits.forEach((logit, token) => {
    const logWeight = (logit - highest) / temperature;
    if (logWeight > NEGLIGIBLE) likely.push({ token, logWeight });
  });
  likely.sort((a, b) => b.logWeight - a.logWeight);

  const key = streamKey(seed);
  let room = topP * likely.reduce((sum, { logWeight }) => sum + Math.exp(logWeight), 0);
  let best = { token: 0, value: -Infinity };
  for (const { token, logWeight } of likely) {
    const value = logWeight - Math.log(-Math.log((streamWord(...key, token) + 0.5) / 2 ** 32));
    if (value > best.value) best = { token, value };
    room -= Math.exp(logWeight);
    if (room <= 0) break;
  }
  return best.token;
}
