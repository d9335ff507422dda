// A user's advice to the model. Each generation has a log, `advice/G/N`, which takes advice until the generation begins
// and seals it. Advice and the seal race for the same next name, so both sides know which of them came first.
import { InputError } from '../errors.js';
import { sum } from '../statistics.js';
import { numbered, type Records } from '../store/records.js';

export interface Advice {
  text: string;
  /** The first generation that is shown it, counted from 1. */
  fromGeneration: number;
}

/** A seal holds all that its generation is shown. */
type Entry = Advice | { shown: Advice[] };

/** In characters, of all a run's advice together. Every later prompt pays for it. */
export const MOST_ADVICE = 8000;

const logOf = (records: Records, generation: number): Records => records.at(`advice/${numbered(generation)}`);

/** The advice that a generation is shown, oldest first. From now on, neither it nor an earlier one takes more. */
export async function sealAdvice(records: Records, generation: number): Promise<Advice[]> {
  for (const own: Advice[] = []; ;) {
    const entry = await logOf(records, generation).once<Entry>(numbered(own.length), async () => ({
      shown: [...(generation > 0 ? await sealAdvice(records, generation - 1) : []), ...own],
    }));
    if ('shown' in entry) return entry.shown;
    own.push(entry);
  }
}

/** Stores advice for the first generation that has not begun. */
export async function addAdvice(records: Records, text: string): Promise<Advice> {
  const used = sum((await allAdvice(records)).map((advice) => advice.text.length));
  if (used + text.length > MOST_ADVICE) {
    throw new InputError(
      `The advice has ${text.length} characters, and there is room for ${MOST_ADVICE - used}, since every later prompt shows it. Shorten it.`,
    );
  }
  let generation = 1 + ((await numbersIn(records.at('generations'))).at(-1) ?? -1);
  for (let index = 0; ; index++) {
    const advice = { text, fromGeneration: generation + 1 };
    const entry = await logOf(records, generation).once<Entry>(numbered(index), () => advice);
    if ('shown' in entry) [generation, index] = [generation + 1, -1];
    else if (entry.text === text) return entry;
  }
}

/** All that was given, oldest first, whether or not a generation has been shown it. */
export async function allAdvice(records: Records): Promise<Advice[]> {
  const later: Advice[] = [];
  for (const generation of (await numbersIn(records.at('advice'))).reverse()) {
    const log = logOf(records, generation);
    for (const name of (await log.names()).reverse()) {
      const entry = await log.read<Entry>(name);
      if ('shown' in entry) return [...entry.shown, ...later];
      later.unshift(entry);
    }
  }
  return later;
}

async function numbersIn(records: Records): Promise<number[]> {
  return (await records.names()).map(Number).filter(Number.isInteger);
}
