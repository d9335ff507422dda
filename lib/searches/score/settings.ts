import { z } from 'zod';
import { chatSettings } from '../../chat/settings.js';
import { only, type Condition } from '../../conditions.js';
import { deviceSettings } from '../../devices/settings.js';
import { adapterSetting, modelSetting } from '../../model/settings.js';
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

const OWN_CHOICE: Condition<{ llm?: string; run?: string }> = {
  isFor: "a checkpoint, and not a hosted model or a run's winner",
  holds: ({ llm, run }) => llm === undefined && run === undefined,
};

export const scoreSettings = z.strictObject({
  model: modelSetting.optional(),
  ...only(OWN_CHOICE, { adapter: adapterSetting }),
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
