import { expect, test } from 'vitest';
import { summarize } from '../../../../lib/equations/pick/result.js';
import { EquationProblem } from '../../../../lib/equations/problem.js';
import { Features } from '../../../../lib/equations/refiner/features.js';
import { equationSettings } from '../../../../lib/equations/settings.js';
import { complexityOf, constantsOf } from '../../../../lib/equations/syntax/expression.js';
import { nameVariables } from '../../../../lib/equations/syntax/names.js';
import { readUnits } from '../../../../lib/equations/units/columns.js';
import { hasUnit, unitsOfConstants } from '../../../../lib/equations/units/constants.js';
import { leadsFrom } from '../../../../lib/equations/units/leads.js';
import { Random } from '../../../../lib/random.js';
import { read, tableOf } from '../tables.js';

const unitsOf = (names, given?, notes?) =>
  readUnits(
    { file: 'a.csv', names, inputs: names.slice(0, -1).map((name) => ({ name })), target: { name: names.at(-1) } },
    given,
    notes,
  );

async function constantsIn(formula, names, given?) {
  const expression = read(formula, nameVariables(names.slice(0, -1), names.at(-1)));
  const constants = constantsOf(expression).map(({ name }) => name!);
  return unitsOfConstants(expression, constants, (await unitsOf(names, given))!);
}

test.each([
  ['A*exp(-k*t) + b', ['t (min)', 'T [°C]'], { A: '°C', k: '1/min', b: '°C' }],
  ['G*m^2/r_m^2', ['m (kg)', 'r / m', 'F (N)'], { G: 'm^2*N/kg^2' }],
  ['c*m*a', ['m (kg)', 'a (m s⁻²)', 'F (N)'], { c: '1' }],
  ['c*x', ['x (cm)', 'y (m)'], { c: 'm/cm' }],
  ['V*x^n/(K^n + x^n)', ['x (µM)', 'v (cells/mL)'], { V: 'cells/mL', n: '1', K: 'μM' }],
  ['A*(x/x0)^n + b*log(x/x1)', ['x (m)', 'y (s)'], { A: 's', x0: 'm', n: '1', b: 's', x1: 'm' }],
  ['c*T', ['T (K)', 'C (J/mol K)'], { c: 'J/(K^2*mol)' }],
  ['A*sin(w*t + p)', ['t (s)', 'y'], { A: null, w: '1/s', p: '1' }],
  ['where(x > x0, b, 0)', ['x (m2)', 'y (%)'], { x0: 'm^2', b: '%' }],
])('the constants of %s have the units that the headers imply', async (formula, names, units) => {
  expect(await constantsIn(formula, names)).toEqual({ units, unitsBalance: true });
});

test('an equation whose units clash is marked, and its constants still get theirs', async () => {
  expect(await constantsIn('a*x + t', ['x', 't', 'y'], 'x=m, t=s, y=kg')).toEqual({
    units: { a: 'kg/m' },
    unitsBalance: false,
  });
});

test('a remark in a header is no unit, and says so', async () => {
  const notes = [];
  expect(await unitsOf(['x (raw)', 'x (2)', 'y'], undefined, notes)).toBeUndefined();
  expect(notes).toEqual([expect.stringContaining('"raw" is not taken for the unit of "x (raw)"')]);
});

test.each([
  ['z=m', /names "z", but the columns of a.csv are: x, y/],
  ['x', /Write it as t=s/],
  ['x=m,x=s', /twice/],
  ['x=10 m', /cannot be read/],
  ['x=m/', /cannot be read/],
])('--units %s is refused with a way out', async (given, message) => {
  await expect(unitsOf(['x', 'y'], given)).rejects.toThrow(message);
});

async function problemOf(ranges, law, given) {
  const units = await unitsOf([...Object.keys(ranges), 'y'], given);
  return new EquationProblem({ ...tableOf(ranges, law), units }, equationSettings.parse({}), 1, 3e8);
}

test('the dimensionless groups lead to a law, written without their fractions', async () => {
  const { dataset, settings } = await problemOf(
    { k: [1, 2], a: [1, 2], b: [3, 5], d: [1, 3], S: [1, 4] },
    (k, a, b, d, S) => (k * S * (b - a)) / d,
    'k=W/(m K),a=K,b=K,d=m,S=m^2,y=W',
  );
  const exact = leadsFrom(dataset.units!, dataset.scoring, settings, new Random(1), 3e8).filter(
    ({ error }) => error < 1e-24,
  );
  expect(Math.min(...exact.map(({ expression }) => complexityOf(expression)))).toBeLessThanOrEqual(12);
});

test.each([
  ['m=kg,r=m,y=N', { c1: 'm^2*N/kg' }],
  ['m=kg,r=m,y=kg*m', { c1: 'm^3' }],
  ['m=kg,y=kg', {}],
])('a law with a dimensional constant is found under %s', async (given, units) => {
  const problem = await problemOf({ m: [1, 9], r: [1, 5] }, (m, r) => (6.674 * m) / r ** 2, given);
  const found = await problem.refine({ pool: [], fresh: 0, generation: 0, island: 0, seed: [1] });
  const { best } = summarize(
    problem,
    found.map(({ solution }) => solution),
  );
  expect(best.expression).toBe('6.674*m/r^2');
  expect(best.units).toEqual(units);
});

test('the search screens no term that the units rule out, and keeps those that they allow', async () => {
  const { dataset } = await problemOf({ a: [1, 2], b: [1, 2], t: [1, 2] }, (a, b, t) => a * b + t, 'a=m,b=m,t=s,y=m');
  const clashing = (units) =>
    new Features(dataset.scoring, equationSettings.parse({}).functions, new Random(1), units)
      .plain()
      .filter(({ expression }) => !hasUnit(expression, dataset.units!)).length;
  expect(clashing(undefined)).toBeGreaterThan(20);
  expect(clashing(dataset.units)).toBe(0);
  const allows = (formula) => hasUnit(read(formula, dataset.variables), dataset.units!);
  expect(['sin(a/b)', '(a - b)^2', 'sin(a)', 'a - t'].map(allows)).toEqual([true, true, false, false]);
});

test('a law is still found where a wrong unit forbids it', async () => {
  const problem = await problemOf({ a: [1, 4], x: [0, 5] }, (a, x) => a * Math.sin(x), 'a=m,x=kg,y=m');
  const found = await problem.refine({ pool: [], fresh: 0, generation: 0, island: 0, seed: [1] });
  expect(found.some((candidate) => problem.isExact(candidate))).toBe(true);
});
