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
export function mate<T>(
  ranked: T[],
  operators: readonly Operator[],
  turn: number,
  random: Random,
  selection?: 'rank' | 'power',
): Mating<T> {
  const possible = operators.filter((operator) => parentsNeeded(operator) <= ranked.length);
  if (possible.length === 0) return { operator: 'initial', parents: [] };
  const operator = possible[turn % possible.length];
  // Of N solutions, the paper draws each in proportion to 1 / (rank + N). The power law gives the best of ten two draws in three.
  const rarity = (_: T, rank: number): number => (selection === 'power' ? (rank + 1) ** 2 : rank + ranked.length);
  return { operator, parents: random.shuffledByRarity(ranked, rarity).slice(0, parentsNeeded(operator)) };
}
