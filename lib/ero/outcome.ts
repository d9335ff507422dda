// Base against evolved, on the same examples.
import { mean, pairedInterval } from '../statistics.js';
import { promptKey, type Example } from './example.js';
import type { Candidate, Counts } from './records.js';
import { countsOf, levenshtein, scoresOf, type Judged } from './scores.js';

/** `outcomes/GENERATIONS/result` */
export interface Outcome {
  winner: Candidate;
  /** On the validation examples, which selection saw. */
  train: Comparison;
  heldOut: Comparison | null;
}

export interface Figures extends Counts {
  score: number;
  /** Exact match, where every example has an answer. */
  exact: number | null;
}

/** For ARC: the Levenshtein scores of two replies that need no thought. */
export interface Copies {
  input: number;
  demonstration: number;
}

export interface Comparison {
  items: number;
  base: Figures;
  best: Figures;
  gain: number;
  /** A paired 95% interval for the gain, or null with one prompt. */
  interval: [number, number] | null;
  /** `unclear` is a rise that chance could explain. */
  verdict: 'gain' | 'unclear' | 'no gain';
  copies: Copies | null;
}

export function compare(examples: Example[], base: Judged[], best: Judged[]): Comparison {
  const both = [...base, ...best];
  const [before, after] = [scoresOf(base, both), scoresOf(best, both)];
  const byPrompt = new Map<string, number[]>();
  examples.forEach((example, index) => {
    const key = promptKey(example);
    byPrompt.set(key, [...(byPrompt.get(key) ?? []), after[index] - before[index]]);
  });
  const gain = mean(after) - mean(before);
  const isPassOrFail = [...before, ...after].every((score) => score === 0 || score === 1);
  const interval = pairedInterval([...byPrompt.values()], Number(isPassOrFail));
  return {
    items: examples.length,
    base: figures(base, both),
    best: figures(best, both),
    gain,
    interval,
    verdict: gain <= 0 ? 'no gain' : interval && interval[0] > 0 ? 'gain' : 'unclear',
    copies: copies(examples),
  };
}

export function figures(judged: Judged[], all: Judged[] = judged): Figures {
  const exact = judged.map((reply) => reply.exact);
  return {
    score: mean(scoresOf(judged, all)),
    exact: exact.includes(undefined) ? null : mean(exact as number[]),
    ...countsOf(judged),
  };
}

export function copies(examples: Example[]): Copies | null {
  const copying = (kind: keyof Copies): number =>
    mean(examples.map(({ arc, answer }) => levenshtein(arc!.copies[kind], answer!)));
  return examples[0].arc ? { input: copying('input'), demonstration: copying('demonstration') } : null;
}
