// Several scores as one, combined as TRL combines its reward functions.
import { mean, sum } from '../../statistics.js';
import type { Verdict } from './user-score.js';

export interface Term<Score = unknown> {
  /** As the user gave it. */
  name: string;
  weight: number;
  score: Score;
}

/** Each term's own score, before its weight, by name. Null where it does not apply. */
export type TermScores = Record<string, number | null>;

/** A term that does not apply adds nothing, and the sum does not apply if no term does. If one fails, so does the sum. */
export function weightedSum(terms: Term[], verdicts: Verdict[]): Verdict & { scores: TermScores } {
  const scores = Object.fromEntries(
    verdicts.map(({ score, error }, index) => [terms[index].name, error === undefined ? score : 0]),
  );
  const failed = verdicts.findIndex(({ error }) => error !== undefined);
  if (failed >= 0) return { score: null, error: `${terms[failed].name}: ${verdicts[failed].error}`, scores };
  const weighted = verdicts.flatMap(({ score }, index) => (score === null ? [] : terms[index].weight * score));
  return { score: weighted.length > 0 ? sum(weighted) : null, scores };
}

/** Each term's mean over the replies that it applies to. Undefined for a score that is no sum. */
export function termMeans(judged: { scores?: TermScores }[]): TermScores | undefined {
  const meanOf = (name: string): number | null => {
    const values = judged.flatMap(({ scores }) => scores?.[name] ?? []);
    return values.length > 0 ? mean(values) : null;
  };
  const first = judged.at(0)?.scores;
  return first && Object.fromEntries(Object.keys(first).map((name) => [name, meanOf(name)]));
}

/** A row for each term, with its mean for each model. Exact match is left out, since it is shown under any score. */
export function termRows(...models: { scores?: TermScores }[]): [string, ...(number | null)[]][] {
  return Object.keys(models[0].scores ?? {})
    .filter((name) => name !== 'exact')
    .map((name) => [name, ...models.map(({ scores }) => scores![name])]);
}

/** Such as "exact + 0.5 × format.py − length.py". */
export function sumName(terms: Term[]): string {
  const words = terms.map(
    ({ name, weight }) => `${weight < 0 ? '−' : '+'} ${Math.abs(weight) === 1 ? '' : `${Math.abs(weight)} × `}${name}`,
  );
  return words.join(' ').replace(/^\+ /, '');
}
