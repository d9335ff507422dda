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
  const rows = items
    .slice(0, ITEMS_SHOWN)
    .map(({ id, sample, score, output }) => [sample ? `${id} #${sample}` : id, figure(score), shortened(output)]);
  return paragraphs(
    table([['Item', 'Score', 'Reply'], ...rows], 3),
    items.length > ITEMS_SHOWN && `--json lists all ${items.length} items.`,
    table([
      [
        `Mean ${result.scores ? 'weighted sum' : result.score} of ${items.length - (result.unscored ?? 0)}`,
        figure(result.mean),
      ],
      ...(result.score !== 'exact' && result.exact !== null ? [['  exact match', figure(result.exact)]] : []),
      ...termRows(result).map(([name, value]) => [`  ${name}`, figure(value)]),
      ...copyRows(result.copies),
      ...passRows(result).map(([name, value]) => [name, figure(value)]),
    ]),
    result.scores && `The sum is ${result.score}.`,
    describeSampling(result),
    describeCounts('the', result),
    !!result.seen && `This is a training figure: the run trained or validated on ${result.seen} of these examples.`,
    `This score of ${result.model} is saved as ${result.run}. Compare it with: ${hint(place, `report ${result.run} OTHER…`)}`,
  );
}

/** For each k that is a power of two or of ten, and for the largest. --json has them all. */
export function passRows({ passAtK = {}, samples }: ScoreResult): [string, number][] {
  return Object.entries(passAtK)
    .filter(([k]) => Number(k) === samples || [Math.log2, Math.log10].some((log) => Number.isInteger(log(Number(k)))))
    .map(([k, value]) => [`pass@${k}`, value]);
}

/** Undefined for one reply that was given no temperature. */
export function describeSampling({ samples, temperature, passScore, passAtK, items }: ScoreResult): string | undefined {
  const heat = temperature === undefined ? "the server's temperature" : `temperature ${temperature}`;
  if (!samples) return temperature ? `Each example got one reply, at ${heat}.` : undefined;
  const rule = `Each example got ${samples} replies, at ${heat}. A reply passes with a score of ${passScore} or more.`;
  if (passAtK![samples] === 0 && items.some(({ score }) => score))
    return `${rule} None did: --pass-score moves that bar.`;
  const isAlike = items.every(({ output }, index) => output === items[index - (index % samples)].output);
  return isAlike ? `${rule} No example's replies differed.` : rule;
}
