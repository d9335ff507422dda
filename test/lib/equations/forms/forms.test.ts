import { expect, test } from 'vitest';
import { tidied } from '../../../../lib/equations/forms/filling.js';
import { FormProblem } from '../../../../lib/equations/forms/problem.js';
import { meter } from '../../../../lib/equations/numerics/tape.js';
import { summarize } from '../../../../lib/equations/pick/result.js';
import { equationSettings } from '../../../../lib/equations/settings.js';
import { input, times } from '../../../../lib/equations/syntax/expression.js';
import { Random } from '../../../../lib/random.js';
import { median } from '../../../../lib/statistics.js';
import { tableOf } from '../tables.js';

const problemOf = (data, settings = {}) => new FormProblem(data, equationSettings.parse(settings), 1, 3e7);
const conclude = (problem, found) =>
  summarize(
    problem,
    found.map(({ solution }) => solution),
  );
const discover = async (problem) =>
  conclude(problem, await problem.refine({ pool: [], fresh: 0, generation: 0, island: 0, seed: [1] }));
const pickAmong = async (problem, codes) =>
  conclude(problem, await Promise.all(codes.map((code) => problem.evaluate(problem.parse(code).solution, [1]))));

function grouped(count, rows, law, noise = 0) {
  const { inputs, target } = tableOf({ x: [0.2, 6], g: [0, count] }, (x, g) => law(x, Math.floor(g)), { rows, noise });
  const labels = Array.from({ length: count }, (_, at) => `g${at}`);
  return { inputs: [inputs[0]], target, group: { name: 'g', labels, values: inputs[1].values.map(Math.floor) } };
}

test.each([
  ['y = A*exp(-k*t) + f(x)', (t, x) => 3.1 * Math.exp(-0.7 * t) + 0.37 * x * x],
  ['A*exp(-k*t*f(x))', (t, x) => 3.1 * Math.exp((-0.7 * t) / x)],
  ['A*exp(-k*t) + f(t, x)', (t, x) => 3.1 * Math.exp(-0.7 * t) + 0.21 * t * x],
])('the hole of %s is filled, and its constants keep their names', async (form, law) => {
  const { best, exact } = await discover(problemOf(tableOf({ t: [0, 5], x: [1, 3] }, law), { form }));
  expect(exact, best.expression).toBe(true);
  expect(best.constants, best.form).toMatchObject({ A: expect.closeTo(3.1, 6), k: expect.closeTo(0.7, 6) });
  expect(best.standardErrors.k).not.toBeNull();
});

test('of two equal solutions, the one with a positive width is given', async () => {
  const data = tableOf({ t: [0, 8] }, (t) => 3.1 * Math.exp(-((t / 1.3) ** 2)) + 0.21 * t, { noise: 0.01 });
  const problem = problemOf(data, { form: 'A*(exp(-t^2/s^2) + f(t))' });
  const given = new Map([
    ['A', 3],
    ['s', -1.3],
  ]);
  const filled = problem.fitter.fit([{ fills: [times(0.07, input(0))], given }]);
  expect(problem.fitter.membersOf(filled)[0].given.get('s')).toBeLessThan(0);
  expect(problem.fitter.membersOf(tidied(problem.fitter, filled))[0].given.get('s')).toBeCloseTo(1.3, 1);
});

test('two holes are filled, each from its own input', async () => {
  const data = tableOf({ t: [1, 5], x: [1, 3] }, (t, x) => (1.3 * t + 0.7) * Math.exp(-0.8 * x));
  const { best, exact } = await discover(problemOf(data, { form: 'f(t)*g(x)' }));
  expect(exact, best.expression).toBe(true);
});

test("a model's functions fill the holes by name, and see only their own arguments", async () => {
  const problem = problemOf(
    tableOf({ t: [1, 5], x: [1, 3] }, (t, x) => 2.3 * t + 1.7 / x),
    { form: 'f(t) + g(x)' },
  );
  expect(problem.describe().format).toMatch(/def f\(t, params\)[^]*def g\(x, params\)/);
  const code = 'def g(x, params):\n    return params[0]/x\ndef f(t, params):\n    return params[0]*t';
  expect((await pickAmong(problem, [code])).best.expression).toBe('2.3*t + 1.7/x');
  expect(problem.parse('def f(t, x, params):\n    return x*t').ok).toBe(false);
});

test.each([
  [{ form: 'a*t + b' }, /has no hole/],
  [{ form: 'a*expp(t) + f(x)' }, /expp/],
  [{ form: 'f(z)' }, /must use a column/],
  [{ form: 'f(g(x))' }, /hole inside/],
  [{ form: 'f(x) + f(t, x)' }, /different numbers/],
  [{ form: 'log(-t) + f(x)' }, /log\(-t\) fails/],
  [{ form: 'a*t + f(x)', shared: ['b'] }, /--shared names "b"/],
])('%j is refused before the search', (settings, message) => {
  expect(() =>
    problemOf(
      tableOf({ t: [1, 5], x: [1, 3] }, (t, x) => t + x),
      settings,
    ),
  ).toThrow(message);
});

test('one form is found for groups whose constants differ', async () => {
  const data = grouped(3, 150, (x, g) => ((2.2 + 3 * g) * x) / (0.6 + g + x), 0.005);
  const { best } = await discover(problemOf(data));
  expect(best.expression).toBe('c1*x/(x + c2)');
  for (const g of [0, 1, 2]) expect(best.groups![`g${g}`].constants.c2 / (0.6 + g)).toBeCloseTo(1, 1);
  expect(best.heldOut!.nmse).toBeLessThan(1e-3);
});

test('a shared constant has one value, and a smaller error than in a group alone', async () => {
  const data = grouped(4, 160, (x, g) => (2 + g) * Math.exp(-0.7 * x) + 0.1 * (g + 1) * x, 0.01);
  const pick = async (shared) =>
    (await pickAmong(problemOf(data, { form: 'A*exp(-k*x) + f(x)', shared }), ['b*x'])).best;
  const [tied, free] = [await pick(['k']), await pick([])];
  expect(tied.constants).toEqual({ k: expect.closeTo(0.7, 1) });
  for (const { constants } of Object.values(tied.groups!)) expect(constants.k).toBe(tied.constants.k);
  const alone = Object.values(free.groups!).map(({ standardErrors }) => standardErrors.k);
  expect(tied.standardErrors.k).toBeLessThan(median(alone));
});

test('every group is fitted, with work that grows no faster than the rows', async () => {
  const workFor = async (count) => {
    const before = meter.work;
    const { best, exact } = await pickAmong(
      problemOf(grouped(count, 25 * count, (x, g) => (1 + g) * x ** (0.5 + (g % 7) / 5))),
      ['a*x^b'],
    );
    expect(exact).toBe(true);
    expect(Object.keys(best.groups!)).toHaveLength(count);
    return meter.work - before;
  };
  expect(await workFor(800)).toBeLessThan(5 * (await workFor(200)));
});

/** Four groups of 50 rows, one after another. */
function runs(law) {
  const random = new Random('runs');
  const x = Float64Array.from({ length: 200 }, (_, row) => 1 + (row % 50) / 10);
  const group = { name: 'g', labels: ['a', 'b', 'c', 'd'], values: x.map((_, row) => Math.floor(row / 50)) };
  const values = x.map((value, row) => law(value, group.values[row], random.normal(), row));
  return { inputs: [{ name: 'x', values: x }], target: { name: 'y', values }, group };
}

test.each([undefined, 'k*x + f(x)'])('random walks in groups have no law, with the form %s', async (form) => {
  let level = 0;
  const data = runs((x, _, noise) => (level = (x > 1 ? level : 0) + noise));
  const found = await pickAmong(problemOf(data, { form }), ['a*x', 'a*x^2 + b', 'a*sin(b*x + c) + d']);
  expect(found.front.at(-1)!.train.nmse).toBeLessThan(0.7 * found.best.train.nmse);
  expect(found.relationFound).toBe(false);
  expect(found.dependence!.independentRows).toBeLessThan(50);
});

test("a row is stray by its own group's noise, and is left out of the constants and of chi-square", async () => {
  const sigma = (g) => (g === 3 ? 0.5 : 0.02);
  const data = runs((x, g, noise, row) => (2.3 + g) * x ** 0.6357 + sigma(g) * noise + (row === 70 ? 0.6 : 0));
  const among = (table) => pickAmong(problemOf(table, { holdOut: 0 }), ['a*x', 'a*x^b']);
  expect((await among(data)).farRows).toMatchObject([{ row: 71, use: 'set aside' }]);
  const { best, dependence, chiSquare, degreesOfFreedom } = await among({
    ...data,
    uncertainties: data.group.values.map(sigma),
  });
  expect([best.form, dependence, degreesOfFreedom]).toEqual(['c1*x^c2', null, 199 - 8]);
  expect(Math.abs(chiSquare! / degreesOfFreedom! - 1)).toBeLessThan(0.3);
});

test('a multiple of π is written where it holds in all groups, unless the user named it', async () => {
  const data = runs((x, g) => (1.37 + g) * x + 1 / (4 * Math.PI * x));
  expect((await pickAmong(problemOf(data), ['a*x + b/x'])).best.form).toBe('c1*x + 1/(4*pi*x)');
  const single = tableOf({ t: [1, 5], x: [1, 3] }, (t, x) => 2 * Math.PI * t + x / (4 * Math.PI));
  expect((await pickAmong(problemOf(single, { form: 'k*t + f(x)' }), ['a*x'])).best.form).toBe('k*t + x/(4*pi)');
});

test('an equation that is undefined in a group that the search did not see is not picked', async () => {
  const data = grouped(60, 900, (x, g) => (2 + g) * Math.sqrt(x), 0.001);
  const { sampled } = problemOf(data).dataset.groups!;
  const unseen = data.group.values.findIndex((g) => !sampled.includes(g));
  data.inputs[0].values[unseen] = -0.01;
  const { best } = await pickAmong(problemOf(data, { holdOut: 0 }), ['a*sqrt(x)', 'a*x + b']);
  expect([best.form, Number.isFinite(best.train.mse)]).toEqual(['c1*x + c2', true]);
});

test('a named constant keeps the sign that the form gives it', async () => {
  const data = tableOf({ T: [30, 90], x: [1, 3] }, (T, x) => 0.3 * (20 - T) + 0.37 * x * x);
  const { best } = await discover(problemOf(data, { form: 'y = k*(T0 - T) + f(x)' }));
  expect(best.constants, best.form).toMatchObject({ k: expect.closeTo(0.3, 6), T0: expect.closeTo(20, 4) });
});
