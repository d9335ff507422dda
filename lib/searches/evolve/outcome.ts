// Base against evolved, on the same examples.
import { mean, pairedInterval } from '../../statistics.js';
import { promptKey, type Example } from '../../tasks/example.js';
import type { Drift } from './baselines/drift.js';
import type { Candidate } from './records.js';
import {
  countsOf,
  isUnscored,
  levenshtein,
  meanScore,
  scoresOf,
  type Judged,
  type Counts,
} from '../../tasks/scores/scores.js';
import { termMeans, type TermScores } from '../../tasks/scores/weighted-sum.js';

/** `outcomes/GENERATIONS/result` */
export interface Outcome {
  winner: Candidate;
  /** On the validation examples, which selection saw. */
  train: Comparison;
  heldOut: Comparison | null;
  /** Runs that ended before 0.4.0 have none. */
  drift?: Drift;
}

export interface Figures extends Counts {
  score: number;
  /** Exact match, where every example has an answer. */
  exact: number | null;
  /** Where `score` is a weighted sum. */
  scores?: TermScores;
}

/** For ARC: the Levenshtein scores of two replies that need no thought. */
export interface Copies {
  input: number;
  demonstration: number;
}

export interface Comparison {
  /** The examples that count: those that either model has a score for. */
  items: number;
  base: Figures;
  best: Figures;
  gain: number;
  /** A paired 95% interval for the gain, or null with one prompt, or when all scores are one number other than 0 or 1. */
  interval: [number, number] | null;
  /** `unclear` is a rise that chance could explain. */
  verdict: 'gain' | 'unclear' | 'no gain';
  copies: Copies | null;
  /** Always replying with the commonest training answer. The verdict is on the evolved model against that. */
  commonest?: { answer: string; score: number; verdict: Comparison['verdict'] };
  fewShot?: FewShot;
}

/** The base model with a few-shot prompt. The gain, its interval and the verdict are the evolved model's over that. */
export interface FewShot extends Gain {
  /** Whether the shots show the training answers, or the best replies that the run saw. */
  source: 'answers' | 'replies';
  /** The ids of the training examples that it shows. */
  shots: string[];
  /** How many held-out examples both scores are on. */
  items: number;
  score: number;
  best: number;
}

export interface FewShotReplies extends Pick<FewShot, 'source' | 'shots'> {
  /** For each reply, the index of its held-out example. */
  part: number[];
  replies: Judged[];
}

/** Null if no example has a score. */
export function compare(
  examples: Example[],
  base: Judged[],
  best: Judged[],
  commonest?: { answer: string; replies: Judged[] },
): Comparison | null {
  const [before, after] = [scoresOf(base, best), scoresOf(best, base)];
  const counted = [...examples.keys()].filter((index) => after[index] !== undefined);
  if (counted.length === 0) return null;
  const over = (other: (number | undefined)[]): Gain =>
    gainOf(counted.map((index) => ({ key: promptKey(examples[index]), before: other[index]!, after: after[index]! })));
  const comparison: Comparison = {
    items: counted.length,
    base: figures(base, best),
    best: figures(best, base),
    ...over(before),
    copies: copies(examples),
  };
  if (!commonest || commonest.replies.every(isUnscored)) return comparison;
  const constant = scoresOf(commonest.replies, base, best);
  const score = meanScore(counted.map((index) => constant[index]));
  return { ...comparison, commonest: { answer: commonest.answer, score, verdict: over(constant).verdict } };
}

/** `best` holds the evolved model's replies to all the examples. Undefined if none of the part has a score. */
export function againstFewShot(
  examples: Example[],
  best: Judged[],
  { source, shots, part, replies }: FewShotReplies,
): FewShot | undefined {
  const within = <Item>(all: Item[]): Item[] => part.map((index) => all[index]);
  const comparison = compare(within(examples), replies, within(best));
  if (!comparison) return undefined;
  const { items, gain, interval, verdict } = comparison;
  return { source, shots, items, score: comparison.base.score, best: comparison.best.score, gain, interval, verdict };
}

type Gain = Pick<Comparison, 'gain' | 'interval' | 'verdict'>;

/** Pairs with one key are repeats of a prompt. */
function gainOf(pairs: { key: string; before: number; after: number }[]): Gain {
  const byPrompt = new Map<string, number[]>();
  for (const { key, before, after } of pairs) byPrompt.set(key, [...(byPrompt.get(key) ?? []), after - before]);
  const gain = mean(pairs.map(({ after }) => after)) - mean(pairs.map(({ before }) => before));
  const scores = pairs.flatMap(({ before, after }) => [before, after]).sort((a, b) => a - b);
  const isPassOrFail = scores.every((score) => score === 0 || score === 1);
  const groups = [...byPrompt.values()];
  // Where no example changed, one might have changed by as much as the examples differ.
  const interval = pairedInterval(groups, Number(isPassOrFail)) ?? pairedInterval(groups, scores.at(-1)! - scores[0]);
  return { gain, interval, verdict: gain <= 0 ? 'no gain' : interval && interval[0] > 0 ? 'gain' : 'unclear' };
}

export function figures(judged: Judged[], ...rivals: Judged[][]): Figures {
  const exact = judged.map((reply) => reply.exact);
  return {
    score: meanScore(scoresOf(judged, ...rivals)),
    exact: exact.includes(undefined) ? null : mean(exact as number[]),
    scores: termMeans(judged),
    ...countsOf(judged),
  };
}

export function copies(examples: Example[]): Copies | null {
  const copying = (kind: keyof Copies): number =>
    mean(examples.map(({ arc, answer }) => levenshtein(arc!.copies[kind], answer!)));
  return examples[0].arc ? { input: copying('input'), demonstration: copying('demonstration') } : null;
}
