import { z } from 'zod';
import { only, type Condition } from '../../conditions.js';
import { deviceSettings } from '../../devices/settings.js';
import { eroSettings, type EroSettings } from '../../ero/settings.js';
import { adapterSetting, modelSetting } from '../../model/settings.js';
import { presetSetting, seedSetting } from '../../settings.js';
import { replySettings, splitSettings } from '../../tasks/settings.js';

export const DEFAULT_MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

export const evolveSettings = z.strictObject({
  model: modelSetting.default(DEFAULT_MODEL),
  adapter: adapterSetting,
  test: z
    .array(z.string())
    .default([])
    .describe('a file or dataset of held-out examples, in place of a split of the task'),
  ...replySettings.shape,
  ...deviceSettings.shape,
  ...eroSettings.shape,
  heldOut: splitSettings.shape.heldOut,
  validation: splitSettings.shape.validation,
  validateEvery: z
    .int()
    .min(1)
    .max(1e6)
    .optional()
    .describe('generations between validations (default: from their cost)'),
  selectOn: splitSettings.shape.selectOn,
  restartAfter: z
    .int()
    .min(0)
    .default(0)
    .describe('return to the base after so many generations with no gain; 0 for never'),
  stopAt: z.number().optional().describe('stop at this validation score (default: 1 for a built-in score)'),
  shuffleFitness: z
    .boolean()
    .default(false)
    .describe('deal fitness out at random, as a control that should show no gain'),
  seed: seedSetting,
  preset: presetSetting,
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

/** The most that an adapter takes by default. It holds two fits of the readout whole. */
export const DEFAULT_RANK = 256;

const AS_ADAPTER: Condition<{ adapter?: boolean }> = {
  isFor: 'an adapter',
  holds: ({ adapter = false }) => adapter,
  remedy: 'Add --adapter',
};

export const exportSettings = z.strictObject({
  adapter: z.boolean().optional().describe('write a PEFT LoRA adapter in place of a whole checkpoint, and score it'),
  ...only(AS_ADAPTER, {
    rank: z
      .int()
      .min(1)
      .optional()
      .describe(
        `the rank that holds the run's change to each matrix (default: what keeps nearly all of it, up to ${DEFAULT_RANK})`,
      ),
  }),
  dtype: z
    .enum(['float32', 'bfloat16'])
    .default('float32')
    .describe('the precision of the weights; bfloat16 rounds small changes away, so those weights are scored again'),
});

export type ExportSettings = z.output<typeof exportSettings> & { out: string };
export type GivenSettings = z.output<typeof evolveSettings>;
/** As a run records them, with the defaults that depend on the task filled in. */
export type EvolveSettings = GivenSettings & EroSettings & { validateEvery: number };
