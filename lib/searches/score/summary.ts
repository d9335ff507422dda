// A model's score, in words.
import { paragraphs } from '../../strings.js';
import type { ScoreResult } from './saved-score.js';
import { hint, type Place } from '../../hint.js';
import { copyRows, describeCounts } from '../evolve/summary.js';
import { termRows } from '../../tasks/scores/weighted-sum.js';
import { figure, table } from '../../report/text/layout.js';

/** About a screenful. --json has them all. */
const ITEMS_SHOWN = 20;

export function describeScore(result: ScoreResult, place: Place): string {
  const { items } = result;
  const shortened = (output: string): string => JSON.stringify(output.length > 50 ? `${output.slice(0, 50)}…` : output);
  const rows = items.slice(0, ITEMS_SHOWN).map(({ id, score, output }) => [id, figure(score), shortened(output)]);
  return paragraphs(
    table([['Item', 'Score', 'Reply'], ...rows], 3),
    items.length > ITEMS_SHOWN && `--json lists all ${items.length} items.`,
    table([
      [`Mean ${result.score} of ${items.length - (result.unscored ?? 0)}`, figure(result.mean)],
      ...(result.score !== 'exact' && result.exact !== null ? [['  exact match', figure(result.exact)]] : []),
      ...termRows(result).map(([name, value]) => [`  ${name}`, figure(value)]),
      ...copyRows(result.copies),
    ]),
    describeCounts('the', result),
    !!result.seen && `This is a training figure: the run trained or validated on ${result.seen} of these examples.`,
    `This score of ${result.model} is saved as ${result.run}. Compare it with: ${hint(place, `report ${result.run} OTHER…`)}`,
  );
}
