import { expect, test } from 'vitest';
import { hasRelativeNoise } from '../../../../lib/equations/pick/noise.js';
import { Random } from '../../../../lib/random.js';

test('noise along a curve is told to be relative where it is, and seldom where it is not', () => {
  const toldRelative = (noisy) =>
    Array.from({ length: 40 }, (_, seed) => {
      const random = new Random('noise', seed);
      const x = Float64Array.from({ length: 100 }, () => 4 * random.next());
      return hasRelativeNoise(
        x.map((value) => noisy(50 * Math.exp(-value), random.normal())),
        x,
      );
    }).filter(Boolean).length;
  expect(toldRelative((y, noise) => y * (1 + 0.03 * noise))).toBeGreaterThan(34);
  expect(toldRelative((y, noise) => y + 0.1 * noise)).toBe(0);
});
