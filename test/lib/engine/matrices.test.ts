import { expect, onTestFinished, test } from 'vitest';
import { Algebra, inner, plus, stacked } from '../../../lib/engine/matrices.js';
import { Device } from '../../../lib/engine/runtime/device.js';
import { Random } from '../../../lib/random.js';

test.each([
  [20, 50],
  [500, 600],
  [700, 450],
])('ridge regression on %i nearly parallel rows of %i columns solves the normal equations', async (rows, columns) => {
  const algebra = new Algebra(Device.open());
  onTestFinished(() => algebra.device.close());
  const random = new Random('ridge');
  // Activations share most of their length, which is what makes their Gram matrix hard to invert.
  const x = stacked(Array.from({ length: rows }, () => Array.from({ length: columns }, () => 3 + random.normal())));
  const y = stacked(Array.from({ length: rows }, () => [random.normal()]));
  const coefficients = await algebra.product(await algebra.ridgeSolver(x, 0.5), y, { transA: 1 });
  const residuals = plus(y, -1, await algebra.product(x, coefficients));
  const pull = await algebra.product(x, residuals, { transA: 1 });
  const error = plus(pull, (-0.5 * inner(x.data, x.data)) / rows, coefficients);
  expect(Math.sqrt(inner(error.data, error.data) / inner(pull.data, pull.data))).toBeLessThan(0.02);
});
