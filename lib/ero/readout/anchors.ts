// Anchors keep a fit of the readout to its task. They are everyday requests, on which it must predict as the base does.
import type { Engine } from '../../engine/engine.js';
import { tokenizeRequest } from '../../engine/replies.js';
import type { ForcedRequest, GenerationRequest } from '../../engine/requests.js';
import type { Checkpoint } from '../../model/checkpoint.js';
import { activationsOf, type Lesson } from './fit.js';

/** The base model's reply, and its hidden state at each token as float32 in base64. A run stores them as the record `anchors`. */
export interface Anchor extends ForcedRequest {
  references: string[];
}

/** Drift is measured on other prompts than these. */
export const ANCHOR_PROMPTS = [
  'Explain how a rainbow forms.',
  'Write a haiku about a train station.',
  'How do I sort a list in JavaScript?',
  'Give me a tip for sleeping better.',
  'Who composed The Magic Flute?',
  'Translate "good evening" into German.',
  'What is 12 times 3?',
  'Suggest a name for a bakery.',
  'Describe a tiger in one sentence.',
  'What should I cook tonight?',
  'Is a whale a fish?',
  'Summarise the story of Cinderella.',
  'Hello!',
  'My laptop will not start. What can I do?',
  'Name three rivers.',
  'Which is bigger, the sun or the moon?',
  'Write an email that asks for a day off.',
  'Tell me a joke.',
  'What does "frugal" mean?',
  'Rewrite this politely: give me the report now.',
  'I feel nervous about my exam.',
  'When did the Roman Empire fall?',
  'Compare cats and dogs as pets.',
  'A bus leaves at 3 and takes 2 hours. When does it arrive?',
];
/** A task changes the start of a reply most. */
const REPLY_TOKENS = 16;

/** Anchors are few beside a task's tokens, and stand for everything else that the model is asked. */
const WEIGHT = 4;

/** Those that fit the model's context. */
export function anchorRequests({ tokenizer, architecture }: Checkpoint): GenerationRequest[] {
  return ANCHOR_PROMPTS.map((content) =>
    tokenizeRequest(tokenizer, {
      messages: [{ role: 'user', content }],
      thinkingTokens: 0,
      maxTokens: REPLY_TOKENS,
      stop: [],
    }),
  ).filter(({ prompt }) => prompt.length + REPLY_TOKENS <= architecture.contextWindow);
}

/** The engine must hold the base model. */
export async function recordAnchors(engine: Engine, checkpoint: Checkpoint, mayRound: boolean): Promise<Anchor[]> {
  const requests = anchorRequests(checkpoint);
  const [replies] = await engine.generate({ size: 1, mayRound }, requests);
  const forced = requests.map(({ prompt }, index) => ({ prompt, reply: replies[index].tokens }));
  const activations = await activationsOf(engine, forced, mayRound);
  return forced.map((request, index) => ({
    ...request,
    references: activations[index].map((one) => Buffer.from(one!.hidden.slice().buffer).toString('base64')),
  }));
}

export function lessonOf({ prompt, reply, references }: Anchor): Lesson {
  const decode = (text: string): Float32Array => new Float32Array(Uint8Array.from(Buffer.from(text, 'base64')).buffer);
  return { prompt, reply, share: 0, weight: WEIGHT, references: references.map(decode) };
}
