import { z } from 'zod';
import { chatSettings } from '../../chat/settings.js';
import { only, type Condition } from '../../conditions.js';
import { deviceSettings } from '../../devices/settings.js';
import { modelSetting } from '../../model/settings.js';
import { nameSetting } from '../../settings.js';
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

export const scoreSettings = z.strictObject({
  model: modelSetting.optional(),
  run: z.string().min(1).optional().describe("a run, whose winner is asked as the run's own examples were"),
  llm: z.string().min(1).optional().describe('a hosted model, by the name that its server knows'),
  ...replySettings.shape,
  ...only(CHECKPOINT, {
    ...replySettings.pick({ thinking: true, thinkingTokens: true, memory: true }).shape,
    ...deviceSettings.shape,
  }),
  ...only(HOSTED, chatSettings.omit({ model: true, maxTokens: true }).shape),
  name: nameSetting,
});
