import { expect, test } from 'vitest';
import { forbiddenFunction } from '../../../lib/equations/syntax/expression.js';
import { predict } from '../../../lib/equations/prediction.js';
import { EquationProblem } from '../../../lib/equations/problem.js';
import { summarize } from '../../../lib/equations/pick/result.js';
import { errorsOf } from '../../../lib/equations/numerics/rows.js';
import { equationSettings } from '../../../lib/equations/settings.js';
import { valuesOf } from '../../../lib/equations/numerics/tape.js';
import { read, tableOf } from './tables.js';

const problemOf = (data, settings = {}, work = 3e8) =>
  new EquationProblem(data, equationSettings.parse(settings), 1, work);
const refine = (problem, pool = [], fresh = 0) => problem.refine({ pool, fresh, generation: 0, island: 0, seed: [1] });
const evaluate = (problem, code) => problem.evaluate(problem.parse(code).solution, [1]);
const solutionsOf = (entries) => entries.map(({ solution }) => solution);
const discover = async (problem, tests = []) => summarize(problem, solutionsOf(await refine(problem)), tests);
const pickAmong = async (problem, codes, tests = []) =>
  summarize(problem, solutionsOf(await Promise.all(codes.map((code) => evaluate(problem, code)))), tests);

const saturation = (options) => tableOf({ x: [0.1, 20], v: [1, 2] }, (x) => (3.217 * x) / (2.743 + x), options);

test('an exact law is found, with round constants snapped, and the search can tell', async () => {
  const problem = problemOf(
    tableOf({ m: [1, 5], v: [-3, 3], h: [0, 2] }, (m, v, h) => 0.5 * m * v * v + 9.80665 * m * h),
    {},
    1e9,
  );
  const found = await refine(problem);
  const { best, exact } = summarize(problem, solutionsOf(found));
  expect(found.some((entry) => problem.isExact(entry))).toBe(true);
  expect(exact).toBe(true);
  expect(best.complexity).toBeLessThanOrEqual(14);
  expect(best.heldOut!.nmse).toBeLessThan(1e-25);
});

test('a noisy law of huge values is found, and an idle input is left out', async () => {
  const data = tableOf({ m: [1e22, 9e23], r: [1e6, 5e6], idle: [0, 1] }, (m, r) => (6.674e-11 * m) / r ** 2, {
    noise: 0.05,
  });
  const { best, exact } = await discover(problemOf(data));
  expect(best.form).toBe('c1*m/r^2');
  expect(Math.abs(best.constants.c1 - 6.674e-11)).toBeLessThan(3 * best.standardErrors.c1!);
  expect(exact).toBe(false);
});

test('six rows give a law by cross-validation, with nothing held out', async () => {
  const data = {
    inputs: [{ name: 'a', values: Float64Array.of(0.387, 0.723, 1, 1.524, 5.203, 9.537) }],
    target: { name: 'days', values: Float64Array.of(87.97, 224.7, 365.26, 686.98, 4332.6, 10759) },
  };
  const { best, pickedBy } = await discover(problemOf(data));
  expect([best.form, best.heldOut, pickedBy]).toEqual(['c1*a^1.5', null, 'cross-validation']);
});

test.each([12, 60, 300])('%i rows of pure noise give no relation', async (rows) => {
  const result = await discover(problemOf(tableOf({ x: [0, 1], v: [1, 9] }, () => 5, { rows, noise: 0.2 })));
  expect(result.relationFound).toBe(false);
});

test('refining depends only on its arguments, even through JSON', async () => {
  const data = saturation({ noise: 0.05 });
  const problem = problemOf(data, {}, 1e8);
  const pool = await refine(problem);
  expect(await refine(problemOf(data, {}, 1e8), JSON.parse(JSON.stringify(pool)))).toEqual(await refine(problem, pool));
});

test('neither held-out targets nor test files reach the search or the pick', async () => {
  const data = saturation({ noise: 0.05 });
  const problem = problemOf(data, {}, 1e8);
  const heldOut = new Set(problem.dataset.heldOut!.target);
  const spoiled = {
    ...data,
    target: { name: 'y', values: data.target.values.map((y) => (heldOut.has(y) ? -1e6 : y)) },
  };
  const clean = await discover(problem);
  const other = await discover(problemOf(spoiled, {}, 1e8), [{ file: 'test.csv', ...spoiled }]);
  expect([other.pick, other.front.map(({ python }) => python)]).toEqual([
    clean.pick,
    clean.front.map(({ python }) => python),
  ]);
  expect(other.best.heldOut!.mse).toBeGreaterThan(1e11);
});

test('allowed functions and the cap bind proposals, guesses and the refiner', async () => {
  const data = tableOf({ x: [0.1, 6] }, (x) => Math.exp(-x) * Math.sin(3 * x));
  const settings = { functions: ['exp'], maxComplexity: 15 };
  const problem = problemOf(data, settings);
  expect(problem.parse('a*sin(x)')).toEqual({ ok: false, reason: expect.stringContaining('uses sin') });
  expect(problem.parse('a*x + b*x^2 + c*x^3')).toEqual({ ok: false, reason: expect.stringContaining('at most 15') });
  expect(() => problemOf(data, { ...settings, guesses: ['a*x^b'] })).toThrow(/guess.*uses pow/);
  const found = await refine(problem);
  expect(found.length).toBeGreaterThan(3);
  for (const { solution, metrics } of found) {
    expect(forbiddenFunction(solution, ['exp'])).toBeUndefined();
    expect(metrics.complexity).toBeLessThanOrEqual(15);
  }
});

test('a round exponent is neither a reason to lose a law, nor a way to a function that is not allowed', async () => {
  const problem = problemOf(
    tableOf({ x: [1, 9] }, (x) => 2.7 * Math.sqrt(x)),
    { functions: ['pow'] },
    1e8,
  );
  for (const { best } of [await pickAmong(problem, ['a*x^b']), await discover(problem)]) {
    expect(forbiddenFunction(best.tree, ['pow'])).toBeUndefined();
    expect(best.train.nmse).toBeLessThan(1e-20);
  }
});

test('a proposal is refined, and credited as the parent', async () => {
  const problem = problemOf(tableOf({ x: [0, 6] }, (x) => Math.tanh(x - 3) * Math.sin(5 * x) + 0.3 * x));
  const found = await refine(problem, [await evaluate(problem, 'a*tanh(x - 3)*sin(5*x)')], 1);
  expect(found.find((entry) => problem.isExact(entry)).parents).toEqual([0]);
});

test('a pole between the rows is refused', async () => {
  const problem = problemOf(tableOf({ x: [0, 2] }, (x) => x));
  for (const code of ['x + 1e-9/(x - 1)', 'x + 1e-12/(x - 1)^2', 'x + 1e-9*tan(2*x)', 'x + 1e-9*log(abs(x - 1))']) {
    expect(await evaluate(problem, code)).toEqual({ ok: false, reason: expect.stringContaining('pole') });
  }
});

test('the pick is the law, though larger equations fit the noise better', async () => {
  const codes = ['a*x + b', 'a*x/(b + x)', 'a*x/(b + x) + c*sin(d*v) + f*sin(g*x)'];
  const { front, best, pick } = await pickAmong(problemOf(saturation({ noise: 0.05 })), codes);
  expect(best.form).toBe('c1*x/(x + c2)');
  expect(front[pick]).toBe(best);
  expect(front.map(({ complexity }) => complexity)).toEqual(
    front.map(({ complexity }) => complexity).sort((a, b) => a - b),
  );
});

test('of equal fits the simpler is picked', async () => {
  const problem = problemOf(tableOf({ x: [30, 50] }, Math.sin));
  expect((await pickAmong(problem, ['a*sin(x)*tanh(x)', 'a*sin(x)'])).best.expression).toBe('sin(x)');
});

test('one stray row does not steer the search', async () => {
  const data = saturation({ rows: 400 });
  const row = data.target.values.indexOf(problemOf(data).dataset.scoring.target[0]);
  data.target.values[row] *= 10;
  const { best, rows } = await discover(problemOf(data));
  expect([best.expression, rows.strays]).toEqual(['3.217*x/(x + 2.743)', 1]);
});

test('a target that spans decades is fitted by relative error', () => {
  const data = tableOf({ x: [0, 20] }, (x) => Math.exp(-x));
  expect([problemOf(data), problemOf(data, { error: 'absolute' })].map(({ dataset }) => dataset.error)).toEqual([
    'relative',
    'absolute',
  ]);
});

test("the paper's fitting starts from ones and scores the plain error", async () => {
  const data = tableOf({ x: [0, 10] }, (x) => Math.sin(7 * x));
  const paper = await evaluate(problemOf(data, { fitting: 'paper' }), 'sin(a*x)');
  expect([paper.score, paper.niche]).toEqual([-paper.metrics.mse, undefined]);
  expect(paper.metrics.nmse).toBeGreaterThan(0.5);
  expect((await evaluate(problemOf(data), 'sin(a*x)')).metrics.nmse).toBeLessThan(1e-20);
});

test('exported Python and predictions give the reported error, and rows out of range are flagged', async () => {
  const test = {
    file: 'far.csv',
    ...tableOf({ x: [10, 40], v: [5, 6] }, (x) => (3.217 * x) / (2.743 + x), { noise: 0.1 }),
  };
  const { best, inputs } = await pickAmong(problemOf(saturation({ noise: 0.05 })), ['a*x/(b + x)'], [test]);
  const x = test.inputs[0].values;
  const exported = valuesOf(read(best.python), [x, x], x.length);
  const { values, outside } = predict(
    { tree: best.tree, ranges: inputs.map(({ range }) => range), spread: null },
    [x, x],
    x.length,
  );
  for (const predicted of [exported, values])
    expect(errorsOf(predicted, test.target.values).mse).toBeCloseTo(best.tests[0].mse, 12);
  expect(outside).toEqual([...x].map((value) => (value > inputs[0].range[1] ? [0] : [])));
});

test('the code shown to a model, and each opening once finished, is valid', async () => {
  const problem = problemOf(
    tableOf({ 'Time (s)': [1, 2], lambda: [1, 2] }, (t, l) => t * l),
    { about: 'Photon counts.' },
  );
  const { task, openings } = problem.describe();
  expect(task).toMatch(/Photon counts[^]*"Time \(s\)"/);
  const finished = openings!.map(
    (opening) =>
      `${opening.replace(/\w$/, '$& *')} lambda_${opening.split('(').length > opening.split(')').length ? ')' : ''}`,
  );
  for (const code of [...finished, (await evaluate(problem, 'a*Time*lambda')).code])
    expect(problem.parse(code).ok, code).toBe(true);
});

test('an equation that swings between the few levels of an input is refused', async () => {
  const data = tableOf({ x: [0, 5] }, Math.floor);
  const problem = problemOf({ ...data, inputs: [{ name: 'x', values: data.target.values }] });
  expect((await evaluate(problem, 'x + 2*sin(pi*x)')).ok).toBe(false);
  expect((await evaluate(problem, 'x + 0.1*x^2')).ok).toBe(true);
});

const atLevels = (levels, law, noise) => {
  const { inputs, target } = tableOf({ x: [0.5, 4], v: [0, levels.length] }, (x, v) => law(x, levels[Math.floor(v)]), {
    rows: 600,
    noise,
  });
  return { inputs: [inputs[0], { name: 'v', values: inputs[1].values.map((v) => levels[Math.floor(v)]) }], target };
};

test('of two long equations, the one that is smooth between levels is picked, though the other fits better', async () => {
  // Each level is off by a little, as a specimen is. A fast wave can match that, and is wrong in every gap.
  const law = (x, v) => 3.137 + (1.213 * v + 0.674) * Math.tanh(x) + 0.731 * x * Math.exp(-x * v) + 0.018 * (-1) ** v;
  const problem = problemOf(atLevels([0, 1, 2, 3, 4], law, 0.003));
  const smooth = 'a + (b*v + c)*tanh(x) + d*x*exp(-x*v)';
  const rough = `${smooth} + f*sin(pi*v + 0.1)`;
  const [plain, bent] = await Promise.all([smooth, rough].map((code) => evaluate(problem, code)));
  expect(bent.metrics.error).toBeLessThan(0.65 * plain.metrics.error);
  expect(bent.score).toBeLessThan(plain.score);
  expect((await pickAmong(problem, [smooth, rough])).best.expression).not.toContain('sin');
});

test('a long law that levels off between levels pays next to nothing for it', async () => {
  const law = (x, v) => (4.2 * v) / (1.7 * (1 + x / 0.8) + v * (1 + x / 3.1)) + 0.1 * x;
  const problem = problemOf(atLevels([1, 2, 4, 8, 16, 32], law, 0.01));
  const { solution, metrics } = await evaluate(problem, 'a*v/(1 + b*x + v*(c + d*x)) + f*x');
  expect(metrics.complexity).toBeGreaterThan(25);
  expect(problem.levels.judge({ expression: solution, error: metrics.error }).roughness).toBeLessThan(0.02);
});

test('a small model may write every beginning of a formula, and no name that does not exist', () => {
  const pattern = new RegExp(problemOf(saturation(), { functions: ['exp', 'max'] }).describe().linePattern);
  const good = ' (x - 0.5)**2 / np.exp(-params[1] * np.maximum(v, np.pi))\n';
  for (let end = 0; end <= good.length; end++) expect(good.slice(0, end)).toMatch(pattern);
  for (const bad of [' np.sin(', ' Math', ' xv', ' x(', ' v[', ' 2x', ' params\n', ' np.e\n'])
    expect(bad).not.toMatch(pattern);
});
