import { expect, test } from 'vitest';
import { fitEquation } from '../../../../lib/equations/fitting/regression.js';
import { Random } from '../../../../lib/random.js';
import { attempt, FAMILIES } from '../../../../scripts/bench/equations/optima.js';

/** Rows at even steps, with normal noise. With `groups`, the law is also given each row's group. */
function series(law, { from = 0, step = 1, rows = 60, noise = 0.02, groups = 1 } = {}) {
  const random = new Random('series');
  const x = Float64Array.from({ length: rows * groups }, (_, row) => from + step * (row % rows));
  const group = x.map((_, row) => Math.floor(row / rows));
  return {
    inputs: [{ name: 'x', values: x }],
    target: { name: 'y', values: x.map((value, row) => law(value - from, group[row]) + noise * random.normal()) },
    group: groups > 1 ? { name: 'g', labels: [...new Set(group)].map(String), values: group } : undefined,
  };
}
const near = (constants, digits = 1) =>
  Object.fromEntries(Object.entries<number>(constants).map(([name, value]) => [name, expect.closeTo(value, digits)]));

test.each(Object.keys(FAMILIES))('the optimum of a generated %s is found, in its natural constants', (name) => {
  expect(attempt(FAMILIES[name], 'test')).toEqual({ isFound: true, isNatural: true });
});

test('bounds or a start choose an alias that would otherwise be refused', () => {
  const data = series((x) => 2 * Math.sin(x + 0.5));
  const rate = (options) => fitEquation(data, 'A*sin(w*x + phi)', options).constants.w;
  expect([{}, { bounds: { w: [7, 8] } }, { start: { w: 7.28 } }].map(rate)).toEqual(
    [1, 7.283, 7.283].map((w) => expect.closeTo(w, 2)),
  );
  expect(
    fitEquation(
      series((x) => Math.sin(x - 1)),
      'A*sin(w*x + phi)',
      { bounds: { phi: [0, 6.3] } },
    ).constants.phi,
  ).toBeCloseTo(5.28, 1);
});

test('a bound that binds gives the fit with that constant fixed, and says so', () => {
  const data = series((x) => 5 * Math.exp(-0.1 * x) - 0.5);
  const bounded = fitEquation(data, 'a*exp(-k*x) + c', { bounds: { c: [0, null] } });
  expect(bounded.constants).toEqual(near({ ...fitEquation(data, 'a*exp(-k*x)').constants, c: 0 }, 5));
  expect([bounded.intervals.c[0], bounded.warnings.join()]).toEqual([0, expect.stringContaining('A bound stops c')]);
});

test('an origin is moved only where that leaves the meaning of the form as it is', () => {
  const data = series((x) => 4 * (1 - Math.exp(-x / 900)), { from: 1.7e9, step: 60 });
  const moved = fitEquation(data, 'c - a*exp(-x/tau)');
  expect(moved).toMatchObject({ origins: { x: 1.7e9 }, constants: near({ a: 4, c: 4 }) });
  expect(fitEquation(data, moved.expression).rss / moved.rss).toBeCloseTo(1, 2);
  const kept = fitEquation(data, 'a*(1 - exp(-x/tau))');
  expect([kept.origins, kept.warnings.join()]).toEqual([
    {},
    expect.stringContaining('With (x - 1700000000) in its place'),
  ]);
});

test.each([
  ['a*x^b', (x) => 1e-6 * x ** 3, { b: 3 }],
  ['a*x^b + A*sin(w*x + phi)', (x) => 1e-6 * x ** 3 + Math.sin(2 * x), { b: 3, A: 1, w: 2 }],
  ['a/(b + x) + c*log(x)', (x) => 9e3 / (x - 250) + 2 * Math.log(x), { c: 2 }],
])('%s, where zero has a meaning, is fitted far from it', (formula, law, expected) => {
  const data = series((u) => law(u + 300), { from: 300, noise: 1e-4 });
  expect(fitEquation(data, formula).constants).toMatchObject(near(expected));
});

test('a peak that a sample of a long table would miss is found', () => {
  const data = series((x) => 1 + 3 * Math.exp(-(((x - 7654.3) / 2) ** 2)), { rows: 30_000 });
  expect(fitEquation(data, 'c + A*exp(-((x - m)/s)^2)').constants).toEqual(near({ c: 1, A: 3, m: 7654.3, s: 2 }));
});

test('a wave that is far faster than a sample of a long table resolves is found', () => {
  const data = series((x) => 2 * Math.sin(1.3 * x + 1), { rows: 30_000, noise: 0.5 });
  expect(fitEquation(data, 'A*sin(w*x + phi)').constants).toEqual(near({ A: 2, w: 1.3, phi: 1 }));
});

test("a step's interval is the gap that it lies in, and it costs a degree of freedom", () => {
  expect(
    fitEquation(
      series((x) => (x > 20.2 ? 3 : 1)),
      'where(x > x0, b, a)',
    ),
  ).toMatchObject({
    constants: { x0: 20.5 },
    intervals: { x0: [20, 21] },
    degreesOfFreedom: 57,
    warnings: [],
  });
});

test.each([
  ['A*sin(w*x + phi)', 'w', 0.7, 2460000, (x, g) => (1 + g) * Math.sin(0.7 * x + g)],
  ['A*sin(w*x + phi)', 'phi', 0.4, 0, (x, g) => 2 * Math.sin((0.3 + 0.17 * g) * x + 0.4)],
  ['where(x > x0, b, a)', 'x0', 20.5, 0, (x, g) => (x > 20.2 ? g + 1 : -g)],
  ['A*exp(-((x - m)/s)^2)', 's', 1.5, 0, (x, g) => 3 * Math.exp(-(((x - 5 - 4 * g) / 1.5) ** 2))],
])('twelve groups of %s find the %s that they share', (formula, name, value, from, law) => {
  const { constants, mse } = fitEquation(series(law, { groups: 12, from }), formula, { shared: [name] });
  expect(constants).toEqual(near({ [name]: value }));
  expect(Math.sqrt(mse)).toBeLessThan(0.022);
});

test('the robust loss names the stray rows, keeps a narrow peak, and leaves clean rows alone', () => {
  const formula = 'c + A*exp(-((x - m)/s)^2)';
  const data = series((x) => 1 + 3 * Math.exp(-(((x - 30) / 2) ** 2)));
  expect(fitEquation(data, formula, { robust: true })).toEqual(fitEquation(data, formula));
  for (const [row, value] of [
    [4, 900],
    [11, -40],
    [45, 6],
    [59, 2],
  ])
    data.target.values[row] = value;
  expect(fitEquation(data, formula, { robust: true })).toMatchObject({
    strays: [5, 12, 46, 60],
    rows: 56,
    constants: near({ c: 1, A: 3, m: 30, s: 2 }),
  });
});

test.each([
  ['a*b*x + c', 'cannot tell a and b apart'],
  ['a*x/(b + x) + c', 'can hardly tell a and b apart'],
])('%s on a line says which constants cannot be told apart', (formula, words) => {
  expect(
    fitEquation(
      series((x) => 0.1 * x - 1e-6 * x * x + 1),
      formula,
    ).warnings.join(),
  ).toContain(words);
});
