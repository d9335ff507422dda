// The options of `improve`. Grants are flags only, so that a folder from elsewhere cannot give itself any.
import { z } from 'zod';
import {
  DEFAULT_LOCAL_MODEL,
  lengthSettings,
  llmSetting,
  searchSettings,
  targetSetting,
} from '../../coevo/run/settings.js';
import { withDefault } from '../../conditions.js';
import { scoringSettings } from '../../programs/settings.js';
import { grantSettings } from '../../sandbox/settings.js';
import { seedSetting } from '../../settings.js';

const { representations, tree, operators, selection, summaries } = searchSettings.shape;

export const improveSettings = z.strictObject({
  llm: llmSetting(
    z
      .string('a model is needed. Name one behind a server, or give --llm local')
      .trim()
      .min(1)
      .refine((name) => name !== 'none', 'only a model writes programs. Name one behind a server, or give --llm local'),
  ).describe(`a model behind a server, local for ${DEFAULT_LOCAL_MODEL} on this machine, or local:ID for another`),
  about: z.string().trim().optional().describe("text for the model, added to the task's description"),
  config: z
    .string()
    .optional()
    .describe('the configuration of an OpenEvolve or a ShinkaEvolve folder (default: its config.yaml or run_evo.py)'),
  ...lengthSettings.shape,
  targetScore: targetSetting,
  seed: seedSetting,
  ...scoringSettings.shape,
  ...grantSettings.shape,
  // A program has no refiner and no niches, and is never evaluated twice.
  ...searchSettings.omit({ refinerCalls: true, niches: true, skipKnown: true }).shape,
  representations: withDefault(representations, ['prose', 'code']),
  // Programs are dear to write, so each call writes one, and most build on the best so far.
  tree: withDefault(tree, []),
  summaries: withDefault(summaries, 'inline'),
  selection: withDefault(selection, 'power'),
  operators: withDefault(operators, ['negative-mutation', 'positive-mutation', 'positive-crossover']),
});

export type ImproveSettings = z.output<typeof improveSettings>;
