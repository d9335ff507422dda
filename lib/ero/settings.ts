// The settings of the method: its population, its noise and its update.
import { z } from 'zod';
import { only, type Condition } from '../conditions.js';
import type { Generator } from './draws.js';

/** The regression behind a guided update needs a token of each prompt, and its cost grows with the cube of their number. */
export const MAX_FITTED_TOKENS = 256;

const CALIBRATED: Condition<{ noise: string; sigma?: number; sigmaGains?: number }> = {
  isFor: 'tensors that get no σ from --sigma or --sigma-gains',
  holds: ({ noise, sigma, sigmaGains }) => sigmaGains === undefined || (noise !== 'gains' && sigma === undefined),
};

/** Holds when another setting has one of these values. */
function beside(setting: 'noise' | 'update', ...values: string[]): Condition<Record<string, string>> {
  return {
    isFor: `--${setting} ${values.join(' or ')}`,
    holds: (facts) => values.includes(facts[setting]),
    remedy: `Change --${setting}`,
  };
}

const PERTURBED = beside('noise', 'guided', 'low-rank', 'gains', 'dense');

/** The fit reads the answers themselves, so it has no place in a control, and it changes the last layer. */
export const FOLLOWS_ANSWERS: Condition<{
  noise: string;
  fitness: FitnessKind;
  layers?: string;
  shuffleFitness: boolean;
}> = {
  isFor: "guided noise on the answers' log-probability, without --layers or --shuffle-fitness",
  holds: ({ noise, fitness, layers, shuffleFitness }) =>
    noise === 'guided' && fitness === 'log-probability' && layers === undefined && !shuffleFitness,
};

/** A guided or sampled member costs only its replies' tokens, and the update is as rich as its prompts are many. */
export const SIZES = {
  guided: { population: 16, batch: 16 },
  sampled: { population: 8, batch: 16 },
  others: { population: 32, batch: 4 },
};
/** Up to this many members run fastest as one batch. */
export const ONE_BATCH = 32;

const count = (most: number): z.ZodInt => z.int().min(1).max(most);

export const eroSettings = z.object({
  population: z
    .int()
    .min(2)
    .max(100_000)
    .optional()
    .describe(
      `members in a generation, the paper's λ (default: ${SIZES.guided.population} with guided noise, ${SIZES.sampled.population} with sampled, otherwise ${SIZES.others.population})`,
    ),
  islands: count(256)
    .optional()
    .describe(
      `islands that share the population, the paper's Z; each can keep one worker busy (default: 2, or 1 for a weighted update of up to ${ONE_BATCH} members)`,
    ),
  generations: count(1e6)
    .optional()
    .describe('the most generations (default: as many as improve the validation score)'),
  batch: count(4096)
    .optional()
    .describe(
      `prompts that a generation's members share (default: ${SIZES.guided.batch} with guided or sampled noise, otherwise ${SIZES.others.batch})`,
    ),
  noise: z
    .enum(['guided', 'sampled', 'low-rank', 'gains', 'dense'])
    .optional()
    .describe(
      'what differs between members (default: guided, or sampled with --score; low-rank for ARC, or beside a flag that tunes noise on the weights, such as --sigma)',
    ),
  ...only(PERTURBED, {
    layers: z
      .string()
      .regex(/^(all|\d+(-\d+)?)$/, 'give a range such as 11-20, or all')
      .optional()
      .describe(
        'the layers that evolve, such as 11-20, or all, which includes the embedding and the head (default: all under gains and dense; otherwise from a third of the way up, and on log-probability without the last sixth under guided or the last third under low-rank)',
      ),
  }),
  ...only(FOLLOWS_ANSWERS, {
    readout: z
      .boolean()
      .default(true)
      .describe("fit the last layer's last matrix to the answers before each validation"),
  }),
  ...only(beside('noise', 'low-rank'), {
    rank: count(64).default(1).describe('the rank of low-rank noise'),
  }),
  update: z
    .enum(['weighted', 'elite'])
    .default('weighted')
    .describe(
      "weighted moves the mean by every member's fitness × noise, and elite moves it to the average of each island's best",
    ),
  ...only(PERTURBED, {
    members: z
      .enum(['independent', 'mirrored'])
      .optional()
      .describe(
        'whether members come in opposite pairs (default: mirrored for the weighted update on a score of text, otherwise independent)',
      ),
  }),
  ...only(beside('update', 'elite'), {
    elites: count(100_000)
      .default(4)
      .describe(
        "members that the elite update averages, the paper's μ; each island gives an equal share, and at least one",
      ),
  }),
  ...only(beside('noise', 'guided', 'low-rank', 'dense'), {
    sigma: z
      .number()
      .positive()
      .optional()
      .describe("the size of the noise on a matrix, as a share of the matrix's RMS (default: calibrated)"),
  }),
  ...only(beside('noise', 'low-rank', 'gains', 'dense'), {
    sigmaGains: z
      .number()
      .positive()
      .optional()
      .describe('the size of the noise on gains and biases, as a share of their RMS (default: calibrated)'),
  }),
  ...only(CALIBRATED, {
    epsilon: z
      .number()
      .positive()
      .optional()
      .describe("use the paper's noise, whose deviation is this × the magnitude of a tensor's mean"),
  }),
  ...only(beside('update', 'weighted'), {
    ...only(PERTURBED, {
      step: z
        .number()
        .positive()
        .optional()
        .describe("the length of the weighted update's first step, α; later steps shrink (default: calibrated)"),
    }),
  }),
  precision: z
    .enum(['reduced', 'float32'])
    .optional()
    .describe('the precision in which members are ranked (default: reduced, if a probe finds that both rank alike)'),
});

type Given = z.output<typeof eroSettings>;
/** With the run's seed, and with the defaults that depend on the task filled in. */
export type EroSettings = Given &
  Required<Pick<Given, 'noise' | 'population' | 'batch' | 'islands' | 'generations'>> & { seed: number };
/** What drives the search: the answers' log-probability, or the score of generated replies. */
export type FitnessKind = 'log-probability' | 'score';

/** What the method needs to know of a run's plan. */
export interface EroPlan {
  settings: EroSettings;
  fitness: FitnessKind;
  /** Which generator of random numbers the run uses. Format 1 names none, and means `stream`. */
  generator?: Generator;
}
