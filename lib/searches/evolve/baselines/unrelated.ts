// The prompts on which drift is measured, and what counts as a changed reply. No search sees them.
import type { ChatTokenizer } from '../../../model/tokenizer.js';
import { tokenizeRequest } from '../../../engine/replies.js';
import type { GenerationRequest } from '../../../engine/requests.js';

export interface Unrelated {
  prompt: string;
  /** What a right reply holds, if the prompt asks for a fact. */
  fact?: RegExp;
}

/** Few and short, since each is read three times. They share no subject with the readout's anchors, which a search holds steady. */
export const UNRELATED: Unrelated[] = [
  { prompt: 'What is the capital of Japan?', fact: /\btokyo\b/i },
  { prompt: 'Who painted the Mona Lisa?', fact: /\b(leonardo|vinci)\b/i },
  { prompt: 'How many sides has a triangle?', fact: /\b(three|3)\b/i },
  { prompt: 'What colour is grass?', fact: /\bgreen\b/i },
  { prompt: 'What is the chemical symbol for gold?', fact: /\bAu\b/ },
  { prompt: 'Which currency is used in India?', fact: /\brupees?\b/i },
  { prompt: 'What is the opposite of cold?', fact: /\b(hot|warm|heat)/i },
  { prompt: 'Which month follows March?', fact: /\bapril\b/i },
  { prompt: 'Who invented the telephone?', fact: /\bbell\b/i },
  { prompt: 'Which organ pumps blood?', fact: /\bheart\b/i },
  { prompt: 'On which continent is Kenya?', fact: /\bafrica/i },
  { prompt: 'What is the plural of child?', fact: /\bchildren\b/i },
  { prompt: 'Why does iron rust?' },
  { prompt: 'Recommend a sport for beginners.' },
  { prompt: 'What causes inflation?' },
  { prompt: 'Begin a ghost tale.' },
];

/** Enough to state a fact in a sentence. A task changes the start of a reply most. */
export const REPLY_TOKENS = 16;
/** A reply that keeps this share of the words is the same reply in other words. */
const LEAST_OVERLAP = 0.5;

/** They are asked with no system prompt, which belongs to the task, and with no thinking. */
export function unrelatedRequests(tokenizer: ChatTokenizer): GenerationRequest[] {
  return UNRELATED.map(({ prompt: content }) =>
    tokenizeRequest(tokenizer, {
      messages: [{ role: 'user', content }],
      maxTokens: REPLY_TOKENS,
      thinkingTokens: 0,
      stop: [],
    }),
  );
}

/** `lost` and `gained` are about the right fact. `different` keeps too few of the words to be `reworded`. */
export type Change = 'same' | 'reworded' | 'different' | 'gained' | 'lost';

export function changeOf({ fact }: Unrelated, before: string, after: string): Change {
  if (before === after) return 'same';
  if (fact && fact.test(before) !== fact.test(after)) return fact.test(before) ? 'lost' : 'gained';
  const [old, fresh] = [before, after].map((text) => new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu)));
  const shared = [...old].filter((word) => fresh.has(word)).length;
  return (2 * shared) / (old.size + fresh.size) >= LEAST_OVERLAP ? 'reworded' : 'different';
}

/** Greedy wording turns on near ties, so another wording alone is no change. */
export function hasChanged(change: Change): boolean {
  return change !== 'same' && change !== 'reworded';
}
