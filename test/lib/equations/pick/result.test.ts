import { expect, test } from 'vitest';
import { summarize } from '../../../../lib/equations/pick/result.js';
import { EquationProblem } from '../../../../lib/equations/problem.js';
import { equationSettings } from '../../../../lib/equations/settings.js';
import { fitEquation } from '../../../../lib/equations/fitting/regression.js';
import { anonymize } from '../../../../lib/equations/syntax/simplification.js';
import { valueAt, withValues } from '../../../../lib/equations/syntax/expression.js';
import { Random } from '../../../../lib/random.js';
import { doubtsAbout } from '../../../../lib/searches/discover/doubts.js';
import { read, tableOf } from '../tables.js';

/** A table with a header, whose input x is `step` times the row unless `at` says otherwise. */
function series(rows, step, law, at = (row) => row * step) {
  const random = new Random('series');
  const x = Float64Array.from({ length: rows }, (_, row) => at(row));
  const values = x.map((value, row) => law(value, random.normal(), row));
  return { inputs: [{ name: 'x', values: x }], target: { name: 'y', values }, lines: [...x.keys()].map((i) => i + 2) };
}

const problemOf = (data, settings = {}) => new EquationProblem(data, equationSettings.parse(settings), 1, 1e8);
const evaluate = (problem, code) => problem.evaluate(problem.parse(code).solution, [1]);

async function pickAmong(data, codes, settings = {}) {
  const problem = problemOf(data, settings);
  const entries = await Promise.all(codes.map((code) => evaluate(problem, code)));
  expect(entries.filter(({ ok }) => !ok)).toEqual([]);
  return summarize(
    problem,
    entries.map(({ solution }) => solution),
  );
}

test('a law with a small smooth error beats a longer equation that follows the error, and the error is told of', async () => {
  const data = series(300, 0.02, (x, noise) => 4.13 * Math.exp(-0.61 * x) + 2e-3 * Math.sin(5.3 * x) + 1e-5 * noise);
  const found = await pickAmong(data, ['a*x + b', 'a*exp(b*x)', 'a*exp(b*x) + c*sin(5.3*x + d)']);
  expect([found.best.form, found.front.at(-1)!.form]).toEqual(['c1*exp(c2*x)', expect.stringContaining('sin')]);
  expect(doubtsAbout(found)[0]).toMatch(/not independent.*along "x"/);
});

test('a small second term is kept when it stands clear of the noise', async () => {
  const data = series(300, 0.02, (x, noise) => 4.13 * x + 0.2 * Math.sin(5.3 * x) + 0.01 * noise);
  const found = await pickAmong(data, ['a*x', 'a*x + c*sin(d*x)']);
  expect([found.best.form, found.dependence, found.farRows]).toEqual([expect.stringContaining('sin'), null, []]);
});

test('small terms in other inputs are no smooth error, though they show along those inputs', async () => {
  const ranges = { a: [1, 5], b: [1, 5], c: [1, 5], d: [1, 5] };
  const law = (a, b, c, d) => 3.1 * a + 0.21 * b + 0.17 * c + 0.13 * d;
  const steps = ['k*a + n', 'k*a + m*b + n', 'k*a + m*b + p*c + n', 'k*a + m*b + p*c + q*d'];
  const found = await pickAmong(tableOf(ranges, law, { rows: 600, noise: 0.015 }), ['k*b', ...steps]);
  expect(found.best.expression).toBe(found.front.at(-1)!.expression);
});

test('a term as small as the noise is kept, in an input that was set at will', async () => {
  const data = tableOf({ a: [1, 5], b: [0, 3] }, (a, b) => 3.1 * a + 0.4 * Math.exp(-1.3 * b), {
    rows: 600,
    noise: 0.01,
  });
  const found = await pickAmong(data, ['k*b', 'k*a', 'k*a + m*exp(-n*b)']);
  expect(found.best.form).toContain('exp');
});

test('a long approximation is not taken for a law with an error of the method', async () => {
  const rough = '(k*a*b^2/(m + a) + n*exp(-p*b))*(q + sin(r*a*b))';
  const law = (a, b) => ((2.1 * a * b ** 2) / (1.3 + a) + 3.3 * Math.exp(-0.7 * b)) * (4.4 + Math.sin(0.3 * a * b));
  const data = tableOf(
    { a: [1, 5], b: [1, 3] },
    (a, b) => law(a, b) + 0.02 * Math.sin(4.1 * a) + 5e-3 * Math.cos(9 * b),
    {
      rows: 600,
    },
  );
  const found = await pickAmong(data, ['k*b', rough, `${rough} + s*sin(4.1*a)`]);
  expect(found.best.expression).toBe(found.front.at(-1)!.expression);
});

test('a random walk has no law', async () => {
  let level = 0;
  const data = series(200, 1, (_, noise) => (level += noise));
  const found = await pickAmong(data, ['a*x + b', 'a*sin(b*x + c) + d', 'a*x^2 + b*x + c']);
  expect(found.front.at(-1)!.train.nmse).toBeLessThan(0.6);
  expect(found.relationFound).toBe(false);
  expect(found.dependence!.independentRows).toBeLessThan(30);
});

test('sorting a table by its target does not make its residuals look dependent', async () => {
  const { inputs, target } = tableOf({ x: [5, 9] }, (x) => x, { noise: 0.15 });
  const order = [...target.values.keys()].sort((a, b) => target.values[a] - target.values[b]);
  const sorted = ({ name, values }) => ({ name, values: Float64Array.from(order, (row) => values[row]) });
  const found = await pickAmong({ inputs: inputs.map(sorted), target: sorted(target) }, ['a*x']);
  expect([found.relationFound, found.dependence]).toEqual([true, null]);
});

test.each([300, 4])('a row that is off by %d is set aside by its line, and moves no constant', async (slip) => {
  const data = series(30, 0.3, (x, noise, row) => 61.3 * Math.exp(-0.43 * x) + 0.1 * noise + (row === 11 ? slip : 0));
  const found = await pickAmong(data, ['a*exp(b*x)', 'a*exp(b*x) + c/(1 + 900*(x - 3.3)^2)']);
  expect(found.best.form).toBe('c1*exp(c2*x)');
  expect(found.best.constants.c2).toBeCloseTo(-0.43, 2);
  expect(found.farRows).toMatchObject([{ line: 13, use: 'set aside' }]);
  expect(doubtsAbout(found)).toEqual([expect.stringMatching(/^Set aside.*line 13 /)]);
});

test('the top of a narrow peak is no stray: the pick has the peak, or else names the row and keeps it', async () => {
  const data = series(200, 0.1, (x, noise) => 0.37 * x + 8 * Math.exp(-270 * (x - 12) ** 2) + 0.08 * noise);
  const withPeak = await pickAmong(data, ['a*x', 'a*x + b*exp(c*(x - 12)^2)'], { holdOut: 0 });
  expect([withPeak.best.form, withPeak.farRows]).toEqual([expect.stringContaining('exp'), []]);
  const without = await pickAmong(data, ['a*x'], { holdOut: 0 });
  expect(without.farRows).toContainEqual(expect.objectContaining({ line: 122, use: 'kept' }));
  expect(without.rows.strays).toBe(0);
});

test('an equation with a constant for each distinct input is never exact', async () => {
  const doses = (count) =>
    series(
      24,
      0,
      (x) => [2.3, 7.1, 5.9, 11.6][x],
      (row) => row % count,
    );
  const cubic = 'a*x^3 + b*x^2 + c*x + d';
  const problem = problemOf(doses(4));
  expect(problem.isExact(await evaluate(problem, cubic))).toBe(false);
  expect(await pickAmong(doses(4), [cubic])).toMatchObject({ exact: false, relationFound: false });
  expect((await pickAmong(doses(2), ['a*x + b'])).exact).toBe(false);
});

test('a curve through a few levels with repeats is picked over a line', async () => {
  const data = series(
    30,
    0,
    (x, noise) => (7.3 * x) / (1.9 + x) + 0.15 * noise,
    (row) => 2 ** (row % 5) / 2,
  );
  expect((await pickAmong(data, ['a*x + b', 'a*x/(b + x)', 'a*x^3 + b*x^2 + c*x + d'])).best.form).toBe(
    'c1*x/(x + c2)',
  );
});

test.each([
  ['a*x/(1 - v)', (x, v) => x / (v - 1), 'x/(v - 1)'],
  ['a*x/v^2', (x, v) => x / (4 * Math.PI * v * v), 'x/(4*pi*v^2)'],
  ['a*x^3', (x) => (4 / 3) * Math.PI * x ** 3, '4*pi*x^3/3'],
  ['a*x', (x) => -x / Math.sqrt(2 * Math.PI), '-x/sqrt(2*pi)'],
  ['a*x + b', (x) => x / 3 - 2 * Math.PI, 'x/3 - 2*pi'],
  ['a/cosh(-1.3*x)', (x) => 2.5 / Math.cosh(1.3 * x), '2.5/cosh(1.3*x)'],
  ['a*x', (x) => 12.57 * x, '12.57*x'],
  ['a/sqrt(v/x)', (x, v) => 2 * Math.PI * Math.sqrt(x / v), '2*pi*sqrt(x/v)'],
  ['a*sqrt(1/(x + v))/sqrt(1/v)', (x, v) => Math.sqrt(v / (x + v)), 'sqrt(v/(x + v))'],
  ['a/(sqrt(x)*sqrt(v/x + x))', (x, v) => 1 / Math.sqrt(v + x * x), '1/sqrt(v + x^2)'],
  ['a*x^2/(v^2*(1 + x/v)^2)', (x, v) => (x / (v + x)) ** 2, 'x^2/(x + v)^2'],
  [
    'a/(sqrt(x)*sqrt(x + v)*sqrt(1 + 9*v/x))',
    (x, v) => 1 / Math.sqrt((x + v) * (x + 9 * v)),
    '1/sqrt((x + v)*(x + 9*v))',
  ],
  ['a*log(x/v)', (x, v) => 2 * Math.log(v / x), '2*log(v/x)'],
])('%s is written as a person would, and reads back', async (code, law, text) => {
  const { best } = await pickAmong(tableOf({ x: [1, 5], v: [2, 4] }, law), [code]);
  expect(best.expression).toBe(text);
  for (const written of [text, best.python]) expect(valueAt(read(written), [1.7, 3])).toBeCloseTo(law(1.7, 3), 12);
});

test('a form that saves a constant only in these units, or by a kink between rows, is not picked', async () => {
  const edge = series(150, 0.05, (x, noise) => 1.7 * Math.tanh(8.3 * (x - 4.1)) + 0.05 * noise);
  expect((await pickAmong(edge, ['a*tanh(x^2 - b)', 'a*tanh(b*x + c)'])).best.form).toBe('c1*tanh(c2*x + c3)');
  const kinked = series(150, 0.05, (x, noise) => 1.7 * Math.abs(x - 4.1) + 0.05 * noise);
  expect((await pickAmong(kinked, ['a*abs(x - b)', 'a*sqrt((x - b)^2 + c)'])).best.form).toContain('abs');
});

test('the pick has the constants, intervals and covariance that fit gives, with no alias and far from zero', async () => {
  const data = series(
    80,
    0,
    (x, noise) => 1.3 * Math.sin(0.83 * (x - 5e4) + 0.4) + 0.05 * noise,
    (row) => 5e4 + row / 2,
  );
  const { constants, intervals, covariance } = fitEquation(data, 'c1*sin(c2*x + c3)');
  const alias = withValues(anonymize(read('a*sin(b*x + c)')), [constants.c1, constants.c2 + 4 * Math.PI, constants.c3]);
  const { best } = summarize(problemOf(data, { holdOut: 0 }), [alias]);
  expect(best.constants.c2).toBeCloseTo(constants.c2, 6);
  expect(best.intervals!.c2![1]).toBeCloseTo(intervals.c2![1], 6);
  expect(best.covariance![1][2]! / covariance[1][2]!).toBeCloseTo(1, 4);
});

test('an intercept that is only roughly 1 stays a constant, so that the slope keeps its error', async () => {
  const data = series(30, 0.3, (x, noise) => 2.37 * x + 1.03 + 0.2 * noise);
  expect((await pickAmong(data, ['a*x + b', 'a*x + 1'])).best.form).toBe('c1*x + c2');
});

test('a search is settled by a law that leaves only noise, and not by one that misses a little', async () => {
  const problem = problemOf(series(200, 0.05, (x, noise) => 3.1 * x + 0.05 * x * x + 0.05 * noise));
  const settles = async (code) => problem.leavesOnlyNoise(await evaluate(problem, code));
  expect([await settles('a*x + b'), await settles('a*x + b*x^2')]).toEqual([false, true]);
});

test('uncertainties that are too small for the scatter are told of', async () => {
  const data = series(200, 0.05, (x, noise) => 2.3 * x + 1.7 + 0.5 * noise);
  const doubts = async (size) =>
    doubtsAbout(await pickAmong({ ...data, uncertainties: new Float64Array(200).fill(size) }, ['a*x + b'])).join(' ');
  expect(await doubts(0.1)).toMatch(/scatter [45](\.\d)? times as much/);
  expect(await doubts(0.5)).not.toMatch(/scatter/);
});
