import { expect, test } from 'vitest';
import { mate, OPERATORS } from '../../../lib/coevo/operators.js';
import { migrate, survivors } from '../../../lib/coevo/population.js';
import { Random } from '../../../lib/random.js';

const candidate = (id, score, niche, key = id) => ({ id, key, score, niche });
const ids = (candidates) => candidates.map(({ id }) => id).join('');

test('the best N survive, and so does the best of each niche', () => {
  const pool = [
    candidate('d', 1, 'small'),
    candidate('a', 9, 'big'),
    candidate('c', 7, 'big'),
    candidate('b', 8, 'big'),
  ];
  expect(ids(survivors(pool, 2))).toBe('abd');
  expect(ids(survivors(pool, 2, [candidate('e', 8.5, 'big'), candidate('f', 2, 'small')]))).toBe('abf');
});

test('a copy takes no second place, and replaces the original only if it is better', () => {
  expect(ids(survivors([candidate('a', 1), candidate('b', 1, undefined, 'a')], 5))).toBe('a');
  expect(ids(survivors([candidate('a', 1), candidate('b', 2, undefined, 'a')], 5))).toBe('b');
});

test('the best of each island moves to the next', () => {
  const islands = [[candidate('a', 3), candidate('x', 0)], [candidate('b', 2)], [candidate('c', 1)]];
  expect(migrate(islands, 1).map(ids)).toEqual(['acx', 'ab', 'bc']);
});

test('a parent is drawn with probability in proportion to 1 / (rank + N)', () => {
  const random = new Random('parents');
  const counts = [0, 0, 0];
  for (let draw = 0; draw < 47_000; draw++) counts[mate([0, 1, 2], ['positive-mutation'], draw, random).parents[0]]++;
  [20_000, 15_000, 12_000].forEach((expected, rank) => expect(counts[rank]).toBeCloseTo(expected, -3));
});

test('a crossover has two different parents, or waits until there are two', () => {
  const random = new Random('crossover');
  for (let turn = 0; turn < 20; turn++) {
    expect(mate(['a', 'b'], ['negative-crossover'], turn, random).parents.toSorted()).toEqual(['a', 'b']);
    expect(mate(['a'], OPERATORS, turn, random).operator).toMatch(/mutation/);
  }
});
