import { z } from 'zod';
import { chatSettings } from '../../chat/settings.js';
import { only } from '../../conditions.js';
import { deviceSettings, ON_CPU } from '../../devices/settings.js';
import { ARC, beside, CALIBRATED, CHECKPOINT, HOSTED, OWN_SCORE, SPLIT } from './conditions.js';

export const DEFAULT_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
export const DEFAULT_ARC_PROMPT =
  'One hidden rule turns each input grid into its output grid. Each line of a grid is a row, and each digit is a ' +
  'colour. Work out the rule from the examples, apply it to the last input, and reply with the output grid alone.';

const count = (most: number): z.ZodInt => z.int().min(1).max(most);

/** How a model is asked and its replies are judged. */
export const replySettings = z.object({
  score: z
    .string()
    .min(1)
    .optional()
    .describe('levenshtein, exact, a JS or TS module, or a command that speaks JSON lines'),
  ...only(OWN_SCORE, {
    scoreTimeout: z
      .number()
      .positive()
      .max(86_400)
      .default(10)
      .describe('seconds that your own score may take a reply'),
  }),
  system: z.string().optional().describe('a system prompt, for examples that have none'),
  ...only(ARC, {
    arcPrompt: z.string().default(DEFAULT_ARC_PROMPT).describe("the words before an ARC task's grids"),
  }),
  maxTokens: count(1e6).optional().describe('the most tokens in a reply (default: from the answers)'),
  stop: z.array(z.string().min(1)).default([]).describe('text that ends a reply'),
  ...only(ON_CPU, {
    memory: z
      .number()
      .positive()
      .optional()
      .describe('GB that the engine may use on the processor (default: from the machine)'),
  }),
});

export const evolveSettings = z.strictObject({
  model: z.string().min(1).default(DEFAULT_MODEL).describe('a Hugging Face id or a checkpoint folder'),
  test: z.array(z.string()).default([]).describe('held-out examples, in place of a split of the task'),
  ...replySettings.shape,
  ...deviceSettings.shape,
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
  ...only(SPLIT, {
    heldOut: z.number().min(0).max(0.9).default(0.2).describe('the share of examples held out, up to 500 of them'),
  }),
  validation: count(100_000).default(64).describe('the most examples that pick the best model'),
  validateEvery: count(1e6).optional().describe('generations between validations (default: from their cost)'),
  ...only(ARC, {
    selectOn: z
      .enum(['demonstrations', 'test'])
      .default('demonstrations')
      .describe("the ARC pairs that drive the search; test fits the answers, as the paper's code does"),
  }),
  restartAfter: z
    .int()
    .min(0)
    .default(0)
    .describe('return to the base after so many generations with no gain; 0 never'),
  stopAt: z.number().optional().describe('stop at this validation score (default: 1 for a built-in score)'),
  shuffleFitness: z.boolean().default(false).describe('a control that should not learn: deal fitness out at random'),
  seed: z.int().min(0).default(0).describe('decides the split, the batches and the noise'),
  preset: z.enum(['paper']).optional().describe("the paper's settings, which any other flag overrides"),
});

export const PAPER_PRESET: z.input<typeof evolveSettings> = {
  population: 1000,
  islands: 4,
  elites: 4,
  generations: 12,
  update: 'elite',
  noise: 'dense',
  score: 'levenshtein',
  epsilon: 0.15,
  restartAfter: 3,
};

export const scoreSettings = z.strictObject({
  model: z.string().min(1).optional().describe('a Hugging Face id or a checkpoint folder'),
  run: z.string().min(1).optional().describe("a run, whose winner is asked as the run's own examples were"),
  llm: z.string().min(1).optional().describe('a hosted model'),
  ...replySettings.shape,
  ...only(CHECKPOINT, { memory: replySettings.shape.memory, ...deviceSettings.shape }),
  ...only(HOSTED, chatSettings.omit({ model: true, maxTokens: true }).shape),
  name: z.string().optional().describe('the name to save it under (default: from the task)'),
});

export const exportSettings = z.strictObject({
  out: z.string('a folder is needed').min(1).describe('a new or empty folder to write'),
  dtype: z.enum(['float32', 'bfloat16']).default('float32').describe('the precision of the weights'),
});

export type ExportSettings = z.output<typeof exportSettings>;
export type ReplySettings = z.output<typeof replySettings>;
export type GivenSettings = z.output<typeof evolveSettings>;
/** As a run records them, with the defaults that depend on the task filled in. */
export type EvolveSettings = GivenSettings &
  Required<Pick<GivenSettings, 'noise' | 'population' | 'batch' | 'islands' | 'generations' | 'validateEvery'>>;
/** What drives the search: the answers' log-probability, or the score of generated replies. */
export type FitnessKind = 'log-probability' | 'score';
