// The options of `discover` and `predict`, gathered from the parts that they set.
import { z } from 'zod';
import { MODEL } from '../../coevo/run/conditions.js';
import { DEFAULT_LOCAL_MODEL, lengthSettings, llmSetting, searchSettings } from '../../coevo/run/settings.js';
import { only, type Condition } from '../../conditions.js';
import { equationSettings, unitsSetting } from '../../equations/settings.js';
import { presetSetting, seedSetting } from '../../settings.js';
import { groupSettings, tableSettings } from '../../tables/settings.js';
import { dynamicsSetting, PLAIN } from '../dynamics/settings.js';

export const UNWEIGHTED: Condition<{ uncertainty?: string }> = {
  isFor: 'rows that no --uncertainty weighs',
  holds: ({ uncertainty }) => uncertainty === undefined,
};

const FULL_FITTING: Condition<{ fitting?: string }> = {
  isFor: "a search that does not use the paper's fitting",
  holds: ({ fitting }) => fitting !== 'paper',
};

const NO_FORM: Condition<{ form?: string }> = {
  isFor: 'a search without --form',
  holds: ({ form }) => form === undefined,
};

const settings = z.strictObject({
  ...tableSettings.shape,
  units: unitsSetting,
  dynamics: dynamicsSetting,
  ...only(FULL_FITTING, groupSettings.shape),
  test: z.array(z.string()).default([]).describe('a table whose error is reported, and which the search never sees'),
  ...equationSettings.omit({ guesses: true, shared: true }).shape,
  ...only(FULL_FITTING, equationSettings.pick({ form: true }).shape),
  ...only(MODEL, equationSettings.pick({ about: true }).shape),
  ...only(UNWEIGHTED, equationSettings.pick({ error: true }).shape),
  ...only(NO_FORM, { guess: equationSettings.shape.guesses }),
  ...lengthSettings.shape,
  seed: seedSetting,
  preset: presetSetting,
  llm: llmSetting()
    .default('none')
    .describe(
      `a model behind a server, local for ${DEFAULT_LOCAL_MODEL} on this machine, local:ID for another, or none for the numeric search alone`,
    ),
  ...searchSettings.shape,
});

export const discoverSettings = settings.extend(
  only(
    PLAIN,
    settings.pick({ target: true, shared: true, form: true, error: true, fitting: true, preset: true }).shape,
  ),
);

export const entrySetting = z
  .int()
  .min(1)
  .optional()
  .describe("an equation's number on a discover run's front (default: the pick)");

export const predictSettings = z.strictObject({
  entry: entrySetting,
  ...tableSettings.pick({ sheet: true, decimal: true, dates: true }).shape,
});

export type DiscoverSettings = z.output<typeof discoverSettings>;
export type PredictSettings = z.output<typeof predictSettings>;
