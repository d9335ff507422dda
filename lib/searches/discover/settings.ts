// The options of `discover`, `fit` and `predict`, gathered from the parts that they set.
import { z } from 'zod';
import { MODEL } from '../../coevo/run/conditions.js';
import { DEFAULT_LOCAL_MODEL, lengthSettings, llmSetting, searchSettings } from '../../coevo/run/settings.js';
import { only, type Condition } from '../../conditions.js';
import { equationSettings } from '../../equations/settings.js';
import { presetSetting, seedSetting } from '../../settings.js';
import { tableSettings } from '../../tables/settings.js';

const UNWEIGHTED: Condition<{ uncertainty?: string }> = {
  isFor: 'rows that no --uncertainty weighs',
  holds: ({ uncertainty }) => uncertainty === undefined,
};

export const discoverSettings = z.strictObject({
  ...tableSettings.shape,
  test: z.array(z.string()).default([]).describe('a table whose error is reported, and which the search never sees'),
  ...equationSettings.omit({ guesses: true }).shape,
  ...only(MODEL, equationSettings.pick({ about: true }).shape),
  ...only(UNWEIGHTED, equationSettings.pick({ error: true }).shape),
  guess: equationSettings.shape.guesses,
  ...lengthSettings.shape,
  seed: seedSetting,
  preset: presetSetting,
  llm: llmSetting
    .default('none')
    .describe(
      `a model behind a server, local for ${DEFAULT_LOCAL_MODEL} on this machine, local:ID for another, or none for the numeric search alone`,
    ),
  ...searchSettings.shape,
});

export const entrySetting = z
  .int()
  .min(1)
  .optional()
  .describe("an equation's number on a discover run's front (default: the pick)");

export const fitSettings = z.strictObject({
  equation: z.string('a formula is needed, as in "a * exp(-b * t)"').describe('a formula or a NumPy function'),
  ...tableSettings.omit({ inputs: true }).shape,
  start: z
    .union([z.string(), z.record(z.string(), z.number())])
    .optional()
    .describe('starting values, as in b1=2,b2=0.1 (default: several, scaled to the data)'),
  ...only(UNWEIGHTED, {
    error: z
      .enum(['absolute', 'relative'])
      .default('absolute')
      .describe("whether a row's error counts as it is, or as a share of its target"),
  }),
});

export const predictSettings = z.strictObject({
  entry: entrySetting,
  ...tableSettings.pick({ sheet: true, decimal: true, dates: true }).shape,
});

export type DiscoverSettings = z.output<typeof discoverSettings>;
export type FitSettings = z.output<typeof fitSettings>;
export type PredictSettings = z.output<typeof predictSettings>;
