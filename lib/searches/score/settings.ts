import { z } from 'zod';
import { chatSettings } from '../../chat/settings.js';
import { only, type Condition } from '../../conditions.js';
import { deviceSettings } from '../../devices/settings.js';
import { adapterSetting, modelSetting } from '../../model/settings.js';
import { nameSetting, seedSetting } from '../../settings.js';
import { replySettings } from '../../tasks/settings.js';

const HOSTED: Condition<{ llm?: string }> = {
  isFor: 'a hosted model, by the name that its server knows',
  holds: ({ llm }) => llm !== undefined,
  remedy: 'Name one with --llm',
};

const CHECKPOINT: Condition<{ llm?: string }> = {
  isFor: 'a checkpoint, and --llm names a hosted model',
  holds: ({ llm }) => llm === undefined,
};

const OWN_CHOICE: Condition<{ llm?: string; run?: string }> = {
  isFor: "a checkpoint, and not a hosted model or a run's winner",
  holds: ({ llm, run }) => llm === undefined && run === undefined,
};

const SEVERAL: Condition<{ samples: number }> = {
  isFor: 'pass@k',
  holds: ({ samples }) => samples > 1,
  remedy: 'Add --samples',
};

const SAMPLED: Condition<{ samples: number; temperature?: number; llm?: string }> = {
  isFor: 'sampled replies',
  holds: ({ samples, temperature, llm }) =>
    temperature === undefined ? samples > 1 || llm !== undefined : temperature > 0,
  remedy: 'Add a --temperature above 0',
};

export const scoreSettings = z.strictObject({
  model: modelSetting.optional(),
  ...only(OWN_CHOICE, { adapter: adapterSetting }),
  run: z.string().min(1).optional().describe("a run, whose winner is asked as the run's own examples were"),
  llm: z.string().min(1).optional().describe('a hosted model, by the name that its server knows'),
  ...replySettings.shape,
  samples: z.int().min(1).max(1024).default(1).describe('replies to each example; more than one give pass@k'),
  temperature: chatSettings.shape.temperature.describe(
    "sampling temperature (default: 0 for one sample and 1 for more, or a hosted model's own)",
  ),
  ...only(SEVERAL, {
    passScore: z
      .number()
      .optional()
      .describe('the least score with which a reply passes (default: 1, or the sum of the positive weights)'),
  }),
  ...only(SAMPLED, { seed: seedSetting }),
  ...only(CHECKPOINT, {
    ...replySettings.pick({ thinking: true, thinkingTokens: true, memory: true }).shape,
    ...deviceSettings.shape,
  }),
  ...only(HOSTED, chatSettings.omit({ model: true, maxTokens: true, temperature: true }).shape),
  name: nameSetting,
});
