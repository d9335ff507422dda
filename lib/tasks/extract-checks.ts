// Tries the pattern of --extract on the answers, before any model is asked.
import { InputError } from '../errors.js';
import { brief } from '../tables/names.js';
import { extractedAnswer } from './answers.js';
import type { Example } from './example.js';
import type { ReplySettings } from './settings.js';

/** A label, a number or a name has fewer words, and an answer with more is taken for a worked one. */
const MAX_BARE_WORDS = 12;
/** Enough of a worked answer's end to see how it gives its result. */
const QUOTED_END = 60;

/** Refuses a pattern that suits no worked answer, and says what it does to the others. */
export function checkExtract(examples: Example[], { extract, score }: ReplySettings): string[] {
  if (extract === undefined) return [];
  const answered = examples.filter(({ answer }) => answer !== undefined);
  if (answered.length === 0 && examples.length > 0) {
    throw new InputError(
      '--extract takes from a reply what is compared with the answer, and these examples have none. ' +
        'Name them with --answer-column, or leave it out: a score of your own gets the whole reply.',
    );
  }
  const worked = answered.filter(({ worked, answer }) => worked ?? answer!.split(/\s+/).length > MAX_BARE_WORDS);
  const missed = worked.filter((example) => !yieldsAnswer(example));
  const cut = worked.find((example) => !missed.includes(example) && example.worked !== undefined);
  if (!cut && 2 * missed.length > answered.length && score === undefined) {
    throw new InputError(
      `--extract ${extract} finds the answer in none of the ${missed.length} worked answers. ${ending(missed[0])} ` +
        'Mend the pattern. If it is meant for replies alone, add --score exact.',
    );
  }
  return [
    cut && `--extract also takes the answers out of worked ones, such as "${brief(cut.answer!)}" from ${cut.id}.`,
    missed.length > 0 && `--extract does not find the answer in ${missed.length} worked answers. ${ending(missed[0])}`,
  ].filter((note) => typeof note === 'string');
}

/** A search on log-probability teaches the answers as they are written, so most of them must count as right replies. */
export function checkTaught(train: Example[], { extract }: ReplySettings): void {
  const missed = extract === undefined ? [] : train.filter((example) => !yieldsAnswer(example));
  if (2 * missed.length <= train.length) return;
  throw new InputError(
    `--extract ${extract} does not match ${missed.length} of the ${train.length} training answers, so the search ` +
      `would teach replies that count as wrong. ${ending(missed[0])} ` +
      'Mend the pattern, or add --score exact, so that the search follows what it takes from replies.',
  );
}

function yieldsAnswer({ extract, worked, answer }: Example): boolean {
  return extractedAnswer(extract!, worked ?? answer!) === answer;
}

function ending({ id, worked, answer }: Example): string {
  const text = worked ?? answer!;
  return `The answer of ${id} ${text.length > QUOTED_END ? 'ends in' : 'is'} ${JSON.stringify(text.slice(-QUOTED_END))}.`;
}
