// Says why a search had nothing to follow.
import { clipped } from '../../strings.js';
import type { EvolvePlan } from './plan.js';
import type { EroSummary } from './records.js';
import { isBuiltIn, isUnscored, ownScores, scoreName, type Counts, type Judged } from '../../tasks/scores/scores.js';

/** Enough of a reply to see how it is laid out. */
const QUOTED_CHARACTERS = 200;

const LOW_SCORE = 'Have it return a low score for a reply that it cannot read, and start a new run.';

/** Why a run cannot go on from these validation replies of the base, if it cannot. */
export function obstacleInBase({ score, fitness, settings }: EvolvePlan, base: Judged[]): string | undefined {
  if (base.every(isUnscored)) {
    return `The score ${scoreName(score)} gave None or null to all ${base.length} validation examples, so no winner can be picked. ${LOW_SCORE}`;
  }
  if (fitness !== 'score' || ownScores(score).length > 0 || !base.every(({ noAnswer }) => noAnswer)) return undefined;
  const unmatched = base.find(({ noAnswer }) => noAnswer === 'unmatched');
  const all = `the base model's ${base.length} validation replies`;
  if (unmatched) {
    return (
      `--extract ${settings.extract} matches none of ${all}, so the search would have nothing to follow. ` +
      `One is ${JSON.stringify(clipped(unmatched.output, QUOTED_CHARACTERS))}. ` +
      'Start a new run with another pattern, or ask for that form with --system.'
    );
  }
  return (
    `Thinking was cut off in all of ${all}, so the search would have nothing to follow. ` +
    `Start a new run with ${settings.thinking === 'on' ? 'more --thinking-tokens, or with --thinking off' : 'more --max-tokens'}.`
  );
}

/** A score may throw on all that it cannot read, so only the first members' replies show that it never works. */
export function neverWorks({ score }: EvolvePlan, { firstError }: Counts): string {
  return `The score ${scoreName(score)} failed on every reply so far, first because ${firstError}\n${LOW_SCORE}`;
}

/** The cause and the way out, or null if the members differed in some generation. */
export function missingSignal(
  { score, fitness: kind, settings, isArc }: EvolvePlan,
  summaries: EroSummary[],
  { cutOff, replies, failed }: Counts,
): string | null {
  if (summaries.length === 0 || summaries.some(({ fitness }) => fitness && fitness.spread > 0)) return null;
  const values = [...new Set(summaries.flatMap(({ fitness }) => fitness?.mean ?? []))];
  // A member that failed is told apart from those that did not.
  if (failed > 0 && values.length > 0) return null;
  const heading = 'The score told no members apart, so the search had no signal';
  if (values.length === 0) {
    return `${heading}: no member had a score. Have it return a low score for a reply that it cannot read.`;
  }
  const cause =
    values.length === 1
      ? `every member had the same score, ${Number(values[0].toPrecision(4))}`
      : 'in each generation every member had the same score';
  if (kind === 'log-probability') return `${heading}: ${cause}. Raise --sigma, so that members differ.`;
  if (isBuiltIn(score) && values.every((value) => value === 1)) {
    return `${heading}: ${cause}. The model answers these examples already, so give it harder ones.`;
  }
  const ways = [
    isBuiltIn(score)
      ? score.kind === 'exact' &&
        !isArc &&
        `leave out ${settings.score === undefined ? '--noise' : '--score'}, so that the search follows the answers' log-probability`
      : 'give partial credit to a reply that comes closer',
    2 * cutOff > replies && 'raise --max-tokens, which cut off most replies',
    ...(settings.noise === 'sampled'
      ? ['show a good reply in --system', 'raise --population, so that more replies are drawn']
      : ['raise --sigma if the members reply alike']),
  ];
  return `${heading}: ${cause}. To give it one, ${ways.filter(Boolean).join(', or ')}.`;
}
