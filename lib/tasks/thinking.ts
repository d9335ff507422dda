// Whether a model thinks before it answers, and for how long.
import { InputError } from '../errors.js';
import type { Checkpoint } from '../model/checkpoint.js';
import type { ReplySettings } from './settings.js';

/**
 * The tokens that a reply may spend on thinking: 0 if it is switched off, and undefined if the model has no switch.
 * It is off unless asked for, since an answer's log-probability means something only where the answer comes first.
 */
export function thinkingAllowance({ id, tokenizer }: Checkpoint, settings: ReplySettings): number | undefined {
  const { thinking, thinkingTokens } = settings;
  if (tokenizer.hasThinkingSwitch) return thinking === 'on' ? thinkingTokens : 0;
  if (thinking === undefined) return undefined;
  throw new InputError(
    `--thinking ${thinking} would have no effect on ${id}, whose chat template neither reads enable_thinking ` +
      'nor opens <think>. Leave it out. If the model thinks all the same, give it room with --max-tokens.',
  );
}

export function thinkingNotes({ id, tokenizer }: Checkpoint, { thinking }: ReplySettings): string[] {
  return tokenizer.hasThinkingSwitch && thinking === undefined
    ? [`${id} can think before it answers, and is asked not to. To let it, add --thinking on.`]
    : [];
}
