import { expect, test } from 'vitest';
import { Random } from '../../lib/random.js';
import { pairedInterval } from '../../lib/statistics.js';

test.each([8, 30, 200])('the paired interval covers the true gain on %i pass-or-fail items', (items) => {
  const random = new Random('coverage', items);
  const difference = () => Number(random.next() < 0.6) - Number(random.next() < 0.3);
  const intervals = Array.from({ length: 1000 }, () =>
    pairedInterval(
      Array.from({ length: items }, () => [difference()]),
      1,
    ),
  );
  const coverage = intervals.filter(([low, high]) => low <= 0.3 && 0.3 <= high).length / 1000;
  expect(coverage).toBeGreaterThan(0.93);
  expect(coverage).toBeLessThan(0.995);
});

test('two wins are no proof, however often their prompts are repeated', () => {
  expect(pairedInterval([[1]])).toBeNull();
  expect(pairedInterval([[1], [1]])[0]).toBeLessThan(0);
  expect(pairedInterval([Array(50).fill(1), Array(50).fill(1)])).toEqual(pairedInterval([[1], [1]]));
});

test('an interval on passes and fails ends at a gain of 1', () => {
  const [low, high] = pairedInterval(Array(100).fill([1]), 1);
  expect(low).toBeLessThan(1);
  expect(high).toBe(1);
});
