// Generated tasks for `evolve`.
import { writeFile } from 'node:fs/promises';
import type { ChatTokenizer } from '../../../lib/model/tokenizer.js';
import { Random } from '../../../lib/random.js';

export interface Pair {
  prompt: string;
  answer: string;
}

const DAYS = ['Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday'];
const ROOMS = ['library', 'garden', 'kitchen', 'studio', 'office', 'attic', 'lobby', 'cellar'];
const EVENTS = ['rehearsal', 'interview', 'lesson', 'review', 'workshop', 'briefing'];

export async function writeTask(path: string, pairs: Pair[]): Promise<string> {
  await writeFile(path, pairs.map((pair) => JSON.stringify(pair)).join('\n'));
  return path;
}

/** A note names an old and a new arrangement, and a question asks for part of either. */
export function meetings(): Pair[] {
  const random = new Random('meetings');
  return Array.from({ length: 500 }, () => {
    const [[oldDay, newDay], [oldRoom, newRoom]] = [random.shuffled(DAYS), random.shuffled(ROOMS)];
    const [event, before, after] = [random.pick(EVENTS), `${oldDay} in the ${oldRoom}`, `${newDay} in the ${newRoom}`];
    const note = random.pick([
      `The ${event} has moved from ${before} to ${after}.`,
      `The ${event} will be on ${after}, not on ${before}.`,
      `We had planned the ${event} for ${before}, but it is now on ${after}.`,
    ]);
    const [question, answer] = random.pick([
      ['On which day is it now?', newDay],
      ['Where is it now?', newRoom],
      ['On which day was it before?', oldDay],
      ['Where was it before?', oldRoom],
    ]);
    return { prompt: `${note} ${question}`, answer };
  });
}

/** Strings of words, whose prompts come to `tokens` in the chat template. They are only for timing. */
export function filler(tokenizer: ChatTokenizer, count: number, tokens: number): Pair[] {
  const random = new Random('filler');
  const word = (): string => random.pick([...ROOMS, ...EVENTS]);
  return Array.from({ length: count }, () => {
    let prompt = word();
    while (tokenizer.prompt([{ role: 'user', content: prompt }]).length < tokens) prompt += ` ${word()}`;
    return { prompt, answer: Array.from({ length: tokens }, word).join(' ') };
  });
}
