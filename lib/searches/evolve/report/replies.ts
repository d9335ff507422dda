// Examples with their replies side by side, and ARC's as pictures.
import { canonicalGrid } from '../../../tasks/arc.js';
import type { Example } from '../../../tasks/example.js';
import type { Judged } from '../../../tasks/scores/scores.js';
import { readList, type StoredList } from '../../../store/list.js';
import type { Store } from '../../../store/store.js';
import { gridPicture, type Grid } from './grid.js';
import { evenly } from '../../../report/parts/lists.js';
import { clip, el, type Content, type Markup } from '../../../report/parts/markup.js';
import { folded, note } from '../../../report/parts/page.js';
import { decimal, sentences, whole } from '../../../report/parts/words.js';

export interface Side {
  label: string;
  replies: Judged[];
}

/** An odd number, so that the best, the median and the worst example are all shown. */
const MOST_EXAMPLES = 31;
/** This many of them are shown unfolded. */
const OPEN_EXAMPLES = 6;
/** In characters. Longer texts are cut, so that the page stays small. */
const LONGEST_PROMPT = 600;
const LONGEST_REPLY = 500;

/** Takes examples at even steps from the highest `merit` to the lowest, so that the choice flatters nobody. `among` limits it to some. */
export async function replyList(
  store: Store,
  list: StoredList,
  sides: Side[],
  { merit, order, among = [...merit.keys()] }: { merit: (number | undefined)[]; order: string; among?: number[] },
): Promise<Content> {
  const ranked = among.toSorted((a, b) => (merit[b] ?? -Infinity) - (merit[a] ?? -Infinity) || 0);
  const chosen = evenly(ranked, MOST_EXAMPLES);
  const examples = await readList<Example>(store, list, chosen);
  const cards = examples.map((example, at) => card(example, sides, chosen[at]));
  const open = evenly(cards, OPEN_EXAMPLES);
  const rest = cards.filter((one) => !open.includes(one));
  return [
    note(
      sentences(
        rest.length > 0 && `These are ${open.length} of ${whole(among.length)}, at even steps ${order}.`,
        examples[0].arc && 'A dot marks a cell that differs from the answer.',
      ),
    ),
    el('div', open),
    rest.length > 0 && folded(`${rest.length} more`, rest),
  ];
}

function card({ id, messages, answer, arc }: Example, sides: Side[], index: number): Markup {
  const expected = arc && (JSON.parse(answer!) as Grid);
  const replies = sides.map(({ label, replies }) =>
    box([el('span', label), scoreOf(replies[index])], replyOf(replies[index], expected)),
  );
  return el(
    'article.example',
    el('h3', clip(id, 120)),
    !arc && el('p.verbatim', shortened(messages.at(-1)!.content.trim())),
    el(
      'dl.sides',
      arc && box('Input', gridPicture(JSON.parse(arc.copies.input))),
      answer !== undefined && box('Answer', expected ? gridPicture(expected) : el('pre', clip(answer, LONGEST_REPLY))),
      replies,
    ),
  );
}

export function box(title: Content, content: Content): Markup {
  return el('div', el('dt', title), el('dd', content));
}

export function replyText(output: string): Markup {
  return output.trim() ? el('pre', clip(output.trim(), LONGEST_REPLY)) : el('small', 'An empty reply');
}

/** A long prompt keeps both ends, since its question may be at either. */
function shortened(prompt: string): string {
  const half = LONGEST_PROMPT / 2;
  return prompt.length > LONGEST_PROMPT ? `${clip(prompt, half)} ${prompt.slice(-half)}` : prompt;
}

function scoreOf({ score, exact, error }: Judged): Markup {
  if (score === null) return error === undefined ? el('span', 'no score') : el('b.bad', 'score failed');
  return exact ? el('b.good', `✓ ${decimal(score)}`) : el('span', decimal(score));
}

function replyOf({ output, cutOff, error }: Judged, expected: Grid | undefined): Content {
  const text = replyText(output);
  const grid = expected && canonicalGrid(output, cutOff);
  return [
    grid ? [gridPicture(JSON.parse(grid), expected), folded('As written', text)] : text,
    expected && !grid && el('small', 'It holds no grid'),
    cutOff && el('small', 'Cut off at the cap'),
    error && el('small', clip(error, 200)),
  ];
}
