import { expect, onTestFinished, test } from 'vitest';
import { Algebra } from '../../../lib/engine/matrices.js';
import { Device } from '../../../lib/engine/runtime/device.js';
import { floats } from '../../../lib/engine/runtime/tensor.js';
import { compress } from '../../../lib/engine/subspace.js';
import { sum } from '../../../lib/statistics.js';

const [ROWS, COLUMNS] = [90, 120];
const SINGULAR = Array.from({ length: 70 }, (_, index) => 0.85 ** index);
/** Orthonormal for different frequencies. */
const wave = (size, frequency, at) => Math.sqrt(2 / size) * Math.cos((Math.PI * (at + 0.5) * (frequency + 1)) / size);
const entry = (_, at) =>
  sum(SINGULAR.map((value, k) => value * wave(ROWS, k, Math.floor(at / COLUMNS)) * wave(COLUMNS, k, at % COLUMNS)));
const matrix = floats(Float32Array.from({ length: ROWS * COLUMNS }, entry), [ROWS, COLUMNS]);

function algebra() {
  const device = Device.open();
  onTestFinished(() => device.close());
  return new Algebra(device);
}

test.each([3, 16, 40])('factors of rank %i lose little more than the best ones do, and say how much', async (rank) => {
  const products = algebra();
  const { left, right, lost } = await compress(products, matrix, { rank, tolerance: 0 });
  const { data } = await products.product(left, right, { transA: 1 });
  expect(right.shape).toEqual([rank, COLUMNS]);
  expect(sum([...data].map((value, at) => (value - matrix.data[at]) ** 2)) / lost).toBeCloseTo(1, 2);
  expect(lost).toBeLessThan(1.3 * sum(SINGULAR.slice(rank).map((value) => value ** 2)));
});

test('the rank stops growing at the tolerance', async () => {
  const { right, lost, total } = await compress(algebra(), matrix, { rank: 90, tolerance: 1e-4 });
  expect(right.shape[0]).toBe(32);
  expect(lost / total).toBeLessThan(1e-4);
});
