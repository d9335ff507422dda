import { expect, test } from 'vitest';
import { SystemProblem } from '../../../../lib/equations/dynamics/problem.js';
import { summarize } from '../../../../lib/equations/dynamics/result.js';
import { equationSettings } from '../../../../lib/equations/settings.js';
import { valueAt } from '../../../../lib/equations/syntax/expression.js';
import { Random } from '../../../../lib/random.js';
import { columnsOf, pendulum, simulate, trajectoriesOf } from './systems.js';

function problemOf(tables, settings = {}, work = 6e8) {
  const data = trajectoriesOf(...tables);
  const columns = columnsOf(...['x', 'v', 'w'].slice(0, data.states), 't');
  const problem = new SystemProblem(data, columns, equationSettings.parse(settings), undefined, work);
  return { problem, split: { data, columns, kept: tables.map(({ length }) => length) } };
}

async function search(tables, settings, work) {
  const { problem, split } = problemOf(tables, settings, work);
  const found = await problem.refine({ pool: [], fresh: 0, generation: 0, island: 0, seed: [0] });
  const { front, pick, relationFound } = summarize(
    problem,
    found.map(({ solution }) => solution),
    split,
  );
  return { ...front[pick], relationFound };
}

test.each([
  ['a sine', pendulum, [[2.5, 0]], [-3, 4]],
  ['a saturation', (x) => [(-2 * x) / (1.5 + x)], [[3], [9], [15]], [40]],
])('%s is found, and holds far from the data', async (_, rates, starts, far) => {
  const best = await search(starts.map((start) => simulate(rates, start)));
  expect(best.explained).toBe(true);
  expect(best.rates.map((rate) => valueAt(rate, far))).toEqual(rates(...far).map((value) => expect.closeTo(value, 1)));
});

test('predators and prey are written as sums of flows', async () => {
  const rows = simulate((x, v) => [0.6 * x - 0.3 * x * v, 0.2 * x * v - 0.8 * v], [6, 1], { step: 0.2 });
  expect((await search([rows])).form).toBe('dx/dt = c1*x + c2*x*v\ndv/dt = c3*v + c4*x*v');
});

test('a chaotic system is found from about six rows a cycle', async () => {
  const chen = (x, y, z) => [30 * (y - x), -6 * x - x * z + 18 * y, x * y - 3 * z];
  const rows = simulate(chen, [-8, 2, 25], { rows: 100, step: 0.06, noise: 0.05 });
  const best = await search([rows], {}, 1.5e9);
  const far = [30, -20, 60];
  best.rates.forEach((rate, state) => expect(valueAt(rate, far) / chen(...far)[state]).toBeCloseTo(1, 1));
});

test('only the allowed functions are used', async () => {
  const { expression } = await search([simulate(pendulum, [2.5, 0])], { functions: [] });
  expect(expression).not.toMatch(/[a-z]\(/);
});

test.each([
  ['noise', 0],
  ['a random walk', 1],
])('in %s there is no law', async (_, memory) => {
  const random = new Random('no law');
  let level = 0;
  const rows = Array.from({ length: 120 }, (_, t) => [(level = memory * level + random.normal()), t]);
  expect((await search([rows])).relationFound).toBe(false);
});

test('a proposal is fitted, has its missing rates filled in, and reads back from its own code', async () => {
  const { problem } = problemOf([simulate(pendulum, [2.5, 0])]);
  const outcome = await problem.evaluate(problem.parse('dv_dt = -g*np.sin(x) - k*v').solution, [0]);
  expect(outcome.metrics.explained).toBe(1);
  expect(outcome.feedback).toMatch(/Only noise is left/);
  expect((await problem.evaluate(problem.parse(outcome.code).solution, [0])).score).toBeCloseTo(outcome.score, 2);
  expect(problem.parse('dy/dt = x').reason).toMatch(/"dy\/dt = x" does not give the rate of a column/);
  expect(problem.parse("x' = v; dx/dt = 1").reason).toMatch(/twice/);
  expect((await problem.evaluate(problem.parse("v' = log(-1 - x^2)").solution, [0])).reason).toMatch(
    /cannot be integrated/,
  );
});
