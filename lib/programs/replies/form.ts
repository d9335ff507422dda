// How a model is told to write its code. The words depend only on the task, so they can stand in a cached prompt.
import { fenced } from '../../chat/fences.js';
import { paragraphs } from '../../strings.js';
import type { Codebase } from '../codebase/codebase.js';
import { languageOf } from '../codebase/listing.js';
import { EDIT_FORM } from './search-replace.js';

/** In characters, which is about 1,000 tokens. Below it, writing all the code costs little more than quoting lines twice. */
const LONGEST_REWRITTEN = 4000;

export function codeFormOf(codebase: Codebase): string {
  const [path] = codebase.paths;
  const regions = codebase.regionsOf(path);
  const block = (words: string): string => fenced(words, languageOf(path));
  const rules =
    'Give as many edits as you need, each with only enough lines to find its place. ' +
    'They apply in order, to your last attempt if one is shown, and else to the first parent.';
  const inFull = 'Never leave code out with words such as "the rest is unchanged".';

  if (!codebase.isSingle) {
    return paragraphs(
      `File: the path of a file that you change\n${EDIT_FORM}`,
      `${rules} For a new file, or one in which most lines change, give all of it instead:`,
      `File: its path\n${block('the whole file')}`,
      inFull,
    );
  }
  const whole = block('the code, in the form given above');
  if (regions.excerpt(regions.start).length > LONGEST_REWRITTEN) {
    return paragraphs(EDIT_FORM, `${rules} Only if most lines change, give one block instead:`, whole, inFull);
  }
  return paragraphs(
    whole,
    `${inFull} Where little changes, or once the code has grown past a hundred lines, give edits instead:`,
    EDIT_FORM,
    rules,
  );
}
