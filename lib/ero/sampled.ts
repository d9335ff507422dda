// Sampled noise. Every member is the mean itself, and members differ only in the tokens that they draw. The replies
// that beat the others on their prompt are the elites, and the update fits the readout to them.
import type { Population } from '../engine/population.js';
import { spread } from '../statistics.js';
import type { Offset } from './draws.js';
import type { Noise } from './noise.js';
import { replyAdvantages, type Fitness } from './selection.js';

export interface Elite {
  member: number;
  prompt: number;
  /** Its advantage, in standard deviations. */
  weight: number;
  /** How much of the probability that its tokens lack they should gain. */
  share: number;
}

/** The model's own distribution, as in GRPO. */
const TEMPERATURE = 1;
/** The share of all replies that can be elites. More of them cost time, and pull the model towards middling replies. */
const ELITE_SHARE = 0.2;
/** An elite gains this share for each unit of weight. More would end the variety of the replies within a few generations. */
const SHARE_PER_WEIGHT = 0.7;
const MAX_SHARE = 0.8;

export class SampledNoise implements Noise {
  readonly specs = [];

  constructor(private readonly seed: number) {}

  populations(generation: number, offsets: Offset[]): Population[] {
    const seedOf = (member: number, request: number): (string | number)[] => [
      ...[this.seed, 'sampled', generation, offsets[member][0][0], request],
    ];
    return [{ size: offsets.length, sampling: { temperature: TEMPERATURE, seedOf } }];
  }

  /** It has no direction in weight space. */
  async fold(): Promise<void> {}
}

/** Advantages are scaled over the whole batch, so a real find outweighs the best of a prompt's equally poor replies. */
export function elitesOf(fitness: Fitness): Elite[] {
  const replies = replyAdvantages(fitness).flatMap((advantages, prompt) =>
    advantages.map((advantage, member) => ({ member, prompt, advantage })),
  );
  const scale = spread(replies.map(({ advantage }) => advantage));
  return replies
    .filter(({ advantage }) => advantage > 0)
    .sort((a, b) => b.advantage - a.advantage)
    .slice(0, Math.ceil(ELITE_SHARE * replies.length))
    .map(({ member, prompt, advantage }) => {
      const weight = advantage / scale;
      return { member, prompt, weight, share: Math.min(MAX_SHARE, SHARE_PER_WEIGHT * weight) };
    });
}
