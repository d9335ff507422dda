import type { Scored } from './problem.js';

export type Origin = 'model' | 'refiner' | 'starter';

/** One change, in the model's own words. */
export interface Step {
  change: string;
  /** The score of the solution that it was made to. */
  from: number;
}

export interface Candidate<Solution> extends Scored<Solution> {
  /** The id of the proposal that first gave it. */
  id: string;
  /** A hash of the problem's identity for it. */
  key: string;
  origin: Origin;
  prose?: string;
  latex?: string;
  /** The idea that its reply named. */
  idea?: { name: string; definition: string };
  /** The last changes that led to it, oldest first. */
  steps?: Step[];
  nicheUntil?: number;
}

/** Late gains are often in the seventh digit, and a model must be able to see them. */
export function scoreForModel(score: number): number {
  return Number(score.toPrecision(8));
}

/** Best first, with one of each identity. Of equals the earlier wins, so that a newcomer has to be better. */
export function ranked<S>(candidates: Candidate<S>[]): Candidate<S>[] {
  return firstOfEach(
    candidates.toSorted((a, b) => b.score - a.score),
    ({ key }) => key,
  );
}

function bestOfEachNiche<S>(candidates: Candidate<S>[]): Candidate<S>[] {
  return firstOfEach(
    ranked(candidates).filter(({ niche }) => niche !== undefined),
    ({ niche }) => niche,
  );
}

/** Elitist survival: the best `size` and the best of each niche, ranked. Those in `nicheOnly` cannot be among the best `size`. */
export function survivors<S>(candidates: Candidate<S>[], size: number, nicheOnly: Candidate<S>[] = []): Candidate<S>[] {
  return ranked([...ranked(candidates).slice(0, size), ...bestOfEachNiche([...candidates, ...nicheOnly])]);
}

/** Takes candidates out of the niches that have closed by that generation. */
export function withOpenNiches<S>(candidates: Candidate<S>[], generation: number): Candidate<S>[] {
  return candidates.map((candidate) =>
    generation > (candidate.nicheUntil ?? Infinity) ? { ...candidate, niche: undefined } : candidate,
  );
}

/** Each island receives the best of the one before it, in a ring. They stay for a generation at least. */
export function migrate<S>(islands: Candidate<S>[][], migrants: number): Candidate<S>[][] {
  return islands.map((members, island) => ranked([...members, ...islands.at(island - 1)!.slice(0, migrants)]));
}

function firstOfEach<T>(items: T[], groupOf: (item: T) => unknown): T[] {
  const seen = new Set();
  return items.filter((item) => !seen.has(groupOf(item)) && seen.add(groupOf(item)));
}
