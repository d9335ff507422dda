import type { Random } from '../random.js';

export const OPERATORS = [
  'positive-crossover',
  'negative-crossover',
  'positive-mutation',
  'negative-mutation',
] as const;

/** `initial` is for an island with too few solutions to be parents. */
export type Operator = (typeof OPERATORS)[number] | 'initial';

export interface Mating<T> {
  operator: Operator;
  parents: T[];
}

const parentsNeeded = (operator: Operator): number => (operator.endsWith('crossover') ? 2 : 1);

/** Takes the operators in turn, so that even a few samples use them all. `ranked` is best first. */
export function mate<T>(ranked: T[], operators: readonly Operator[], turn: number, random: Random): Mating<T> {
  const possible = operators.filter((operator) => parentsNeeded(operator) <= ranked.length);
  if (possible.length === 0) return { operator: 'initial', parents: [] };
  const operator = possible[turn % possible.length];
  return { operator, parents: drawByRank(ranked, parentsNeeded(operator), random) };
}

/** Rank selection: distinct entries of the N given, each with a probability proportional to 1 / (rank + N). */
function drawByRank<T>(ranked: T[], count: number, random: Random): T[] {
  return random.shuffledByRarity(ranked, (_, rank) => rank + ranked.length).slice(0, count);
}
