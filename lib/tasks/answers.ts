// What a reply is compared with, and which part of it is compared.
import { withoutThinking } from '../chat/thinking.js';
import type { Reply } from '../engine/replies.js';
import { canonicalGrid } from './arc.js';
import type { Example } from './example.js';
import { extracted } from './extract.js';

const FINAL_MARK = '####';

/** GSM8K's answer: what follows the mark on the last line of a worked solution. */
export function finalAnswer(text: string): string | undefined {
  const line = text.slice(text.lastIndexOf('\n') + 1);
  const at = line.lastIndexOf(FINAL_MARK);
  if (at < 0 || line[at - 1] === '#') return undefined;
  return withoutThousands(line.slice(at + FINAL_MARK.length).trim()) || undefined;
}

export function withoutThousands(text: string): string {
  return /^-?\d{1,3}(,\d{3}){1,20}(\.\d+)?$/.test(text) ? text.replaceAll(',', '') : text;
}

/** What a pattern takes from a text, as answers are compared. */
export function extractedAnswer(pattern: string, text: string): string | undefined {
  const found = extracted(pattern, text);
  return found && withoutThousands(found);
}

/** How a reply came to its answer, or to none. */
export interface Reading {
  /** What was compared with the answer, if that is not the whole reply. */
  extracted?: string;
  /** Why the reply has no answer: the cap ended its thinking, or the pattern of --extract did not match. */
  noAnswer?: 'thinking' | 'unmatched';
}

export function readingOf(example: Example, reply: Reply): Reading {
  const { text, whole = text, afterThinking, cutOff } = reply;
  if (cutOff && (afterThinking ?? withoutThinking(whole)) === '') return { noAnswer: 'thinking' };
  if (example.arc) return {};
  const read = readings(example, reply).at(-1)!;
  if (example.extract !== undefined && !read) return { noAnswer: 'unmatched' };
  return read === ((example.opening ?? '') + text).trim() ? {} : { extracted: read };
}

/** A sentence for each reason why some replies have no answer. */
export function unanswered(whose: string, counts: { cutOffThinking?: number; unmatched?: number }): string[] {
  const { cutOffThinking, unmatched } = counts;
  return [
    cutOffThinking &&
      `Thinking was cut off in ${cutOffThinking} of ${whose} replies, which have no answer. ` +
        'Raise --thinking-tokens under --thinking on, and otherwise --max-tokens.',
    unmatched && `The pattern of --extract did not match ${unmatched} of ${whose} replies, which have no answer.`,
  ].filter((sentence) => typeof sentence === 'string');
}

/** The reply that an example's answer asks for. A model whose thinking is switched off is not taught any. */
export function rightReply({ answer, worked, thinkingTokens }: Partial<Example>): string | undefined {
  return worked !== undefined && thinkingTokens !== undefined ? withoutThinking(worked) : (worked ?? answer);
}

/**
 * The readings of a reply, of which the best counts. An answer may be written with the reply's opening or without.
 * Thinking is never read, and a reply with no answer reads as empty.
 */
export function readings({ arc, worked, opening = '', extract }: Example, given: Reply): string[] {
  const said = given.afterThinking ?? withoutThinking(opening + given.text);
  const hasThought = said !== opening + given.text && said !== given.text;
  const texts = hasThought ? [said] : opening ? [given.text, opening + given.text] : [given.text];
  if (arc) return [canonicalGrid(texts[0], given.cutOff)];
  return texts.map((reply) => {
    if (extract !== undefined) return extractedAnswer(extract, reply) ?? '';
    const marked = worked && reply.split('\n').findLast((line) => finalAnswer(line) !== undefined);
    return marked ? finalAnswer(marked)! : worked ? withoutThousands(reply.trim()) : reply.trim();
  });
}

/** What the model has left to write of a reply that may include the example's opening. */
export function afterOpening({ opening = '' }: Example, reply: string): string {
  return reply.startsWith(opening) ? reply.slice(opening.length) : reply;
}

/** Of equals, the first. Undefined unless every example has an answer. */
export function commonestAnswer(examples: Example[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { answer } of examples) {
    if (answer === undefined) return undefined;
    counts.set(answer, (counts.get(answer) ?? 0) + 1);
  }
  return [...counts].reduce((most, entry) => (entry[1] > most[1] ? entry : most))[0];
}
