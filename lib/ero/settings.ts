// The settings of the method: its population, its noise and its update.
import { z } from 'zod';
import { only, type Condition } from '../conditions.js';
import type { Generator } from './draws.js';

/** The regression behind a guided update needs a token of each prompt, and its cost grows with the cube of their number. */
export const MOST_FITTED_TOKENS = 256;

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

const count = (most: number): z.ZodInt => z.int().min(1).max(most);

export const eroSettings = z.object({
  population: z
    .int()
    .min(2)
    .max(100_000)
    .optional()
    .describe('members in a generation, λ (default: 32, or 16 if guided)'),
  islands: count(256)
    .optional()
    .describe('islands that share the population, Z (default: 2, or 1 for a weighted update of up to 32 members)'),
  generations: count(1e6)
    .optional()
    .describe('the most generations (default: 12 for ARC, 40 with --score, 10 if guided, else 16)'),
  batch: count(4096).optional().describe("prompts that a generation's members share (default: 4, or 16 if guided)"),
  noise: z
    .enum(['guided', 'low-rank', 'gains', 'dense'])
    .optional()
    .describe('what differs between members (default: guided on log-probability, and low-rank on a score of text)'),
  layers: z
    .string()
    .regex(/^(all|\d+(-\d+)?)$/, 'give a range such as 11-20, or all')
    .optional()
    .describe(
      'the layers that evolve, such as 11-20, or all (default: all under gains and dense; otherwise from a third of the way up)',
    ),
  ...only(beside('noise', 'low-rank'), {
    rank: count(64).default(1).describe('the rank of low-rank noise'),
  }),
  update: z.enum(['weighted', 'elite']).default('weighted').describe('how fitness moves the mean'),
  members: z
    .enum(['independent', 'mirrored'])
    .optional()
    .describe('whether members come in opposite pairs (default: for the weighted update on a score of text)'),
  ...only(beside('update', 'elite'), {
    elites: count(100_000).default(4).describe('members that the elite update averages, μ'),
  }),
  ...only(beside('noise', 'guided', 'low-rank', 'dense'), {
    sigma: z.number().positive().optional().describe('noise on a matrix, over its RMS (default: calibrated)'),
  }),
  ...only(beside('noise', 'low-rank', 'gains', 'dense'), {
    sigmaGains: z.number().positive().optional().describe('the same for gains and biases (default: calibrated)'),
  }),
  ...only(CALIBRATED, {
    epsilon: z.number().positive().optional().describe("the paper's noise: this × the magnitude of a tensor's mean"),
  }),
  ...only(beside('update', 'weighted'), {
    step: z.number().positive().optional().describe("the weighted update's first α (default: calibrated)"),
  }),
  precision: z
    .enum(['reduced', 'float32'])
    .optional()
    .describe('of the products that rank members (default: reduced, if a probe finds that both rank alike)'),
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
