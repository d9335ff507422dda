// For a task of labels: which answer was taken for which.
import { groupBy } from '../../../report/parts/lists.js';
import { clip, el, type Content } from '../../../report/parts/markup.js';
import { folded, note, table, type Section } from '../../../report/parts/page.js';
import { MISSING, whole } from '../../../report/parts/words.js';
import { readList } from '../../../store/list.js';
import type { Store } from '../../../store/store.js';
import { afterOpening, readings } from '../../../tasks/answers.js';
import type { Example } from '../../../tasks/example.js';
import type { Judged } from '../../../tasks/scores/scores.js';
import { labelsOf } from '../baselines/shots.js';
import type { EvolveResult } from '../status.js';
import { bestLabel, type Answers } from './answers.js';

/** A page has no room for more columns, so a task with more labels lists its commonest errors instead. */
const MOST_LABELS = 10;
const MOST_ERRORS = 20;
const LONGEST_LABEL = 40;
const NO_LABEL = 'Anything else';

/** An example's answer, and the label that a model gave, if its reply was one. */
interface Pair {
  answer: string;
  given: string | undefined;
}

export async function confusionSection(
  store: Store,
  result: EvolveResult,
  answers: Answers,
  split: string,
): Promise<Section | false> {
  const examples = await readList<Example>(store, answers.examples);
  const labels = labelsOf(examples);
  if (!labels || labels.length < 2) return false;
  const [base, best] = [answers.base, answers.best].map((replies) => pairsOf(examples, replies, new Set(labels)));
  // A score of the user's own may want more in a reply than its label.
  if ([...base, ...best].every(({ given }) => given === undefined)) return false;
  const name = bestLabel(result);
  return {
    title: 'Confusion',
    content:
      labels.length > MOST_LABELS
        ? [note(`${split}: the commonest errors among ${whole(labels.length)} labels.`), errorTable(base, best, name)]
        : [
            note(`${split}, ${name.toLowerCase()}: for each right answer, how often each reply was given.`),
            confusionTable(name, labels, best),
            folded('The same for the base', confusionTable('Base', labels, base)),
          ],
  };
}

function pairsOf(examples: Example[], replies: Judged[], labels: Set<string>): Pair[] {
  return examples.map((example, index) => {
    const { output, cutOff, exact } = replies[index];
    const read = readings(example, { text: afterOpening(example, output), cutOff });
    return { answer: example.answer!, given: exact ? example.answer : read.find((text) => labels.has(text)) };
  });
}

function countOf(pairs: Pair[], { answer, given }: Pair): number {
  return pairs.filter((pair) => pair.answer === answer && pair.given === given).length;
}

function nameOf(label: string | undefined): string {
  return label === undefined ? NO_LABEL : clip(label, LONGEST_LABEL);
}

function confusionTable(model: string, labels: string[], pairs: Pair[]): Content {
  const sorted = labels.toSorted((a, b) => a.localeCompare(b, 'en', { numeric: true }));
  const columns = pairs.some(({ given }) => given === undefined) ? [...sorted, undefined] : sorted;
  const cell = (pair: Pair): Content => {
    const count = countOf(pairs, pair);
    return count === 0 ? MISSING : el(pair.answer === pair.given ? 'b.good' : 'span.bad', whole(count));
  };
  return table(
    `Confusion: ${model}`,
    ['Answer', ...columns.map(nameOf)],
    sorted.map((answer) => ({ cells: [nameOf(answer), ...columns.map((given) => cell({ answer, given }))] })),
  );
}

function errorTable(base: Pair[], best: Pair[], name: string): Content {
  const errors = best.filter(({ answer, given }) => answer !== given);
  if (errors.length === 0) return note('There are none.');
  const kinds = [...groupBy(errors, (pair) => JSON.stringify(pair)).values()].sort((a, b) => b.length - a.length);
  const rows = kinds.slice(0, MOST_ERRORS).map((same) => ({
    cells: [nameOf(same[0].answer), nameOf(same[0].given), whole(countOf(base, same[0])), whole(same.length)],
  }));
  return table('Commonest errors', ['Answer', 'Reply', 'Base', name], rows, { text: [1] });
}
