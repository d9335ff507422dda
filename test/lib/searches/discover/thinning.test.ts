import { expect, test } from 'vitest';
import { thinned } from '../../../../lib/searches/discover/thinning.js';

test.each([1, 3, 4, 17, 30])('a thinned front keeps its ends, its pick and a knee at index %i', (knee) => {
  const front = Array.from({ length: 40 }, (_, i) => ({
    complexity: 2 + 2 * i,
    error: 0.8 ** i / (i < knee ? 1 : 300),
  }));
  const shown = thinned(front, 35, 12);
  expect(shown).toHaveLength(12);
  expect(shown).toEqual(expect.arrayContaining([0, knee, 35, 39]));
});
