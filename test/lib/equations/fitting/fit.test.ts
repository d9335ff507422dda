import { expect, test } from 'vitest';
import { withValues } from '../../../../lib/equations/syntax/expression.js';
import { finish, fitFromStart } from '../../../../lib/equations/fitting/fit.js';
import { fitEquation } from '../../../../lib/equations/fitting/regression.js';
import { normalized, weighRows } from '../../../../lib/equations/numerics/rows.js';
import { InputError } from '../../../../lib/errors.js';
import { read, tableOf } from '../tables.js';

const line = {
  inputs: [{ name: 'x', values: Float64Array.of(0, 1, 2, 3) }],
  target: { name: 'y', values: Float64Array.of(1, 3, 4, 8) },
};

test('a line gets the constants and standard errors of the closed form', () => {
  const fit = fitEquation(line, 'a*x + b');
  expect(fit.rss).toBeCloseTo(1.8, 12);
  expect(fit.nmse).toBeCloseTo(1.8 / 26, 12);
  expect(fit.constants).toEqual({ a: expect.closeTo(2.2, 12), b: expect.closeTo(0.7, 12) });
  expect(fit.standardErrors).toEqual({
    a: expect.closeTo(Math.sqrt(0.9 / 5), 12),
    b: expect.closeTo(Math.sqrt(0.9 * 0.7), 12),
  });
});

test.each([
  ['a*exp(-b*x)', [1e-19, 9e-19], (x) => 6e23 * Math.exp(-4e18 * x), { a: 6e23, b: 4e18 }],
  ['a*x/(b + x)', [1e22, 9e23], (x) => (2e-19 * x) / (3e23 + x), { a: 2e-19, b: 3e23 }],
  ['a + b*exp(-c*(x - d)^2)', [400, 700], (x) => 2 + 5 * Math.exp(-0.02 * (x - 656) ** 2), { c: 0.02, d: 656 }],
  ['a*cos(x/b)^2 + b', [0, 300], (x) => 3 * Math.cos(x / 7) ** 2 + 7, { a: 3, b: 7 }],
])('%s is fitted with no start, at any scale', (formula, x, law, expected) => {
  const { constants } = fitEquation(tableOf({ x }, law, { rows: 80 }), formula);
  for (const [name, value] of Object.entries(expected)) expect(constants[name] / value).toBeCloseTo(1, 7);
});

test.each([
  ['a*x + b', 2460000, 0.3, (u) => 3 * u],
  ['a*x^3 + b*x^2 + c*x + d', 2000, 20, (u) => 0.01 * (u - 10) ** 3],
])('%s is fitted as well far from the origin as near it', (formula, origin, span, law) => {
  const data = tableOf({ x: [origin, origin + span] }, (x) => law(x - origin), { rows: 30, noise: 0.01 });
  const [far, near] = [formula, formula.replaceAll('x', `(x - ${origin})`)].map((text) => fitEquation(data, text));
  expect(far.rss / near.rss).toBeCloseTo(1, 4);
  expect(far.standardErrors.a / near.standardErrors.a).toBeCloseTo(1, 4);
});

test('a start chooses among equal optima', () => {
  const data = tableOf({ x: [0, 3] }, (x) => Math.cos(2 * x), { rows: 30 });
  expect(fitEquation(data, 'cos(w*x)', { start: { w: -1.8 } }).constants.w).toBeCloseTo(-2);
});

test('a long table is fitted on all of its rows', () => {
  const data = tableOf({ x: [0, 1] }, (x) => 3 * x, { rows: 50_000, noise: 0.3 });
  const [x, y] = [data.inputs[0].values, data.target.values];
  const slope = x.reduce((sum, value, i) => sum + value * y[i], 0) / x.reduce((sum, value) => sum + value ** 2, 0);
  expect(fitEquation(data, 'a*x').constants.a).toBeCloseTo(slope, 10);
});

test.each([
  ['a broad peak', 0.2],
  ['a peak so narrow that a sample misses it', 0.0002],
])('a descent that scouts on a sample ends where one on all rows does, for %s', (_, width) => {
  const law = (x) => 1 + x + 3 * Math.exp(-(((x - 0.5) / width) ** 2));
  const rows = normalized(weighRows(tableOf({ x: [0, 1] }, law, { rows: 20_000, noise: 0.01 }), false));
  const start = withValues(read('a + b*x + c*exp(-((x - d)/f)^2)'), [0, 0, 1, 0.5 + 0.3 * width, 1.3 * width]);
  expect(fitFromStart(start, rows).error / finish(start, rows).error).toBeCloseTo(1, 9);
});

test('a row with a large uncertainty hardly counts', () => {
  const { constants } = fitEquation({ ...line, uncertainties: Float64Array.of(1, 1, 1e6, 1e6) }, 'a*x + b');
  expect(constants).toEqual({ a: expect.closeTo(2, 6), b: expect.closeTo(1, 6) });
});

test('constants that the data cannot tell apart have no standard error', () => {
  expect(fitEquation(line, 'a*b*x + c').standardErrors).toEqual({
    a: null,
    b: null,
    c: expect.closeTo(Math.sqrt(0.63), 6),
  });
});

test.each([
  ['a*X + b', {}, /uses no column. The columns are: x/],
  ['a*x', { start: { k: 1 } }, /"k".*constants are: a/],
  ['a/x', {}, /undefined in row 1/],
  ['a + b*x + c*x^2 + d*x^3 + f*x^4', {}, /4 rows cannot determine 5/],
])('%s is refused with the cause', (formula, options, message) => {
  expect(() => fitEquation(line, formula, options)).toThrow(InputError);
  expect(() => fitEquation(line, formula, options)).toThrow(message);
});

test('the printed formula has enough digits to give the reported error', () => {
  const data = tableOf({ x: [0, 1] }, (x) => 123456789.25 + x, { noise: 1e-10 });
  const { expression, mse } = fitEquation(data, 'a + b*x');
  expect(fitEquation(data, expression).mse / mse).toBeCloseTo(1, 2);
});

test('the Python has no integer too large for NumPy', () => {
  expect(fitEquation(line, 'min(x, 5e19) + a').python).toContain('np.minimum(x, 5e+19)');
});
