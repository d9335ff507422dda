// The examples that a few-shot prompt shows, and how it shows them.
import type { ChatTokenizer, Message } from '../../../model/tokenizer.js';
import type { Random } from '../../../random.js';
import { groupBy } from '../../../report/parts/lists.js';
import { afterOpening, rightReply } from '../../../tasks/answers.js';
import type { Example, Question } from '../../../tasks/example.js';

export interface Shot {
  example: Question;
  reply: string;
}

/** A few show a format. A task of labels gets one of each, while they are few. */
export const SHOTS = { least: 4, most: 16 };
/** The engine is sized for the longest prompt. A little more room is free, while attention grows with the square of much more. */
const SHOT_TOKENS = { least: 256, most: 2048 };
/** Answers are labels if each is given this often, on average. */
const EXAMPLES_PER_LABEL = 2;
/** What parts the examples for a model with no chat template. */
export const SEPARATOR = '\n\n';

/** The answers, commonest first, if they are a set of labels. */
export function labelsOf(examples: Example[]): string[] | undefined {
  if (examples.some(({ answer, arc }) => answer === undefined || arc)) return undefined;
  const groups = [...groupBy(examples, ({ answer }) => answer!)];
  if (groups.length * EXAMPLES_PER_LABEL > examples.length) return undefined;
  return groups.sort(([, a], [, b]) => b.length - a.length).map(([label]) => label);
}

function shotCount(train: Example[]): number {
  return Math.min(SHOTS.most, Math.max(SHOTS.least, labelsOf(train)?.length ?? 0));
}

/** The tokens to allow for shots, beyond the longest prompt. An ARC prompt has its demonstrations already. */
export function shotRoom(train: Example[], longest: number): number {
  return train[0].arc ? 0 : Math.min(SHOT_TOKENS.most, Math.max(SHOT_TOKENS.least, shotCount(train) * longest));
}

/** Random examples with their answers. No answer comes twice before each has come once. */
export function answerShots(train: Question[], random: Random): Shot[] {
  const count = shotCount(train);
  const byAnswer = [...groupBy(random.shuffled(train), ({ answer }) => answer).values()];
  const groups = byAnswer.sort((a, b) => b.length - a.length).slice(0, count);
  const rounds = Array.from({ length: count }, (_, round) => groups.flatMap((group) => group[round] ?? []));
  const chosen = rounds.flat().slice(0, count);
  return random.shuffled(chosen).map((example) => ({ example, reply: rightReply(example)! }));
}

export function hasTemplate(tokenizer: ChatTokenizer): boolean {
  return tokenizer.render([{ role: 'user', content: 'text' }]) !== 'text';
}

/** The question, with the shots as earlier turns after its system prompt. With no chat template, each is a paragraph. */
export function withShots(question: Question, shots: Shot[], isChat: boolean): Question {
  const [system, own] = parted(question.messages);
  const turns = shots.flatMap(({ example, reply }): Message[] => {
    const [instruction, messages] = parted(example.messages);
    // A conversation has one system prompt, so a shot with another one says it in its first turn.
    if (instruction && instruction.content !== system?.content) {
      messages[0] = { ...messages[0], content: [instruction.content, messages[0].content].join(SEPARATOR) };
    }
    const content = (example.opening ?? '') + afterOpening(example, reply);
    if (isChat) return [...messages, { role: 'assistant', content }];
    const asked = messages.map((message) => message.content).join(SEPARATOR);
    return [
      { role: 'user', content: /\s$/.test(asked) || /^\s/.test(content) ? asked + content : `${asked} ${content}` },
    ];
  });
  return { ...question, messages: [...(system ? [system] : []), ...turns, ...own] };
}

function parted(messages: Message[]): [system: Message | undefined, rest: Message[]] {
  return messages[0].role === 'system' && messages.length > 1
    ? [messages[0], messages.slice(1)]
    : [undefined, [...messages]];
}
