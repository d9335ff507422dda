// What a reply is compared with, and which part of it is compared.
import type { Reply } from '../engine/replies.js';
import { canonicalGrid } from './arc.js';
import type { Example } from './example.js';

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

/** The readings of a reply, of which the best counts. An answer may be written with the reply's opening or without. */
export function readings({ arc, worked, opening }: Example, { text, cutOff }: Reply): string[] {
  if (arc) return [canonicalGrid(text, cutOff)];
  return (opening ? [text, opening + text] : [text]).map((reply) => {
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
