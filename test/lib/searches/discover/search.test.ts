import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { describeDiscovery } from '../../../../lib/searches/discover/summary.js';
import { predict, previewDiscovery, resume, status } from '../../../../index.js';
import { splitTable } from '../../../../lib/equations/dataset.js';
import { equationSettings } from '../../../../lib/equations/settings.js';
import { exportDiscovery } from '../../../../lib/searches/discover/export.js';
import { readRequest } from '../../../../lib/searches/discover/request.js';
import { Random } from '../../../../lib/random.js';
import { file, scratch } from '../../../support/models.js';
import { tableOf } from '../../equations/tables.js';
import { csvOf, finish, newRun } from './runs.js';

const noisy = (seed = 1) => tableOf({ x: [1, 3], v: [1, 2] }, (x, v) => 1.7 * x * v, { rows: 80, noise: 0.05, seed });
const guess = ['a*x*v'];
/** A resume that records its changes, and starts no worker. */
const change = (place, options) => resume('a', { home: place.home, ...options }, { signal: AbortSignal.abort() });

test('no held-out target and no test file reaches the search or the pick', async () => {
  const [data, spoilt] = [noisy(), noisy()];
  const { heldOut } = splitTable(data, equationSettings.parse({}), 0);
  spoilt.target.values = data.target.values.map((value) => (heldOut.target.includes(value) ? -50 * value : value));
  const found = async (table, other) =>
    finish(await newRun(csvOf(table), { generations: 1, test: [csvOf(other)] }), { refining: true });
  const [first, second] = [await found(data, noisy(2)), await found(spoilt, noisy(3))];

  const seen = ({ front, pick }) => [pick, front.map(({ python, train }) => [python, train])];
  expect(seen(second)).toEqual(seen(first));
  expect(second.best.heldOut.mse).toBeGreaterThan(1000 * first.best.heldOut.mse);
  expect(second.best.tests[0].mse).not.toBe(first.best.tests[0].mse);
});

test('on pure noise the summary says that there is no relation, and the constant still predicts', async () => {
  const random = new Random('noise');
  const table = csvOf(tableOf({ x: [1, 3] }, () => random.normal(), { rows: 60 }));
  const place = await newRun(table, { generations: 1 });
  await finish(place, { refining: true });
  const result = await status('a', { home: place.home });
  expect(result.relationFound).toBe(false);
  expect(describeDiscovery(result, {})).toContain('No relation was found');
  expect(new Set((await predict('a', table, { home: place.home })).predictions)).toEqual(new Set([expect.any(Number)]));
});

test("dates keep the training table's origin in test files, predictions and exports", async () => {
  const log = (days) => file('log.csv', `day,mass\n${days.map((day) => `2021-07-${day},${3 * day - 29}`).join('\n')}`);
  const later = log([28, 30]);
  const place = await newRun(log([11, 12, 14, 17, 18, 21]), { generations: 1, guess: ['a*day + b'], test: [later] });
  expect((await finish(place)).best.tests[0].mse).toBeCloseTo(0);
  expect((await predict('a', later, { home: place.home })).predictions).toEqual([
    expect.closeTo(55),
    expect.closeTo(61),
  ]);
  const { out } = await exportDiscovery(place.store, place.run, `${scratch()}/law`);
  for (const name of ['equation.txt', 'equation.tex', 'equation.py', 'front.json'])
    expect(readFileSync(`${out}/${name}`, 'utf8')).toContain('days since 2021-07-11');
});

test('a table of thousands of columns is searched only with a choice of inputs', async () => {
  const row = (cell) => Array.from({ length: 3000 }, (_, column) => cell(column)).join();
  const rows = [1, 2, 4, 7].map((step) => row((column) => step * (column + 2)));
  const table = file('genes.csv', [row((column) => `g${column}`), ...rows].join('\n'));
  await expect(readRequest(table, {})).rejects.toThrow(/2999 input columns.*--inputs/);
  expect((await readRequest(table, { inputs: ['g5'] })).table.inputs).toHaveLength(1);
});

test("a guess's left side is never replaced by another column", async () => {
  await expect(readRequest(csvOf(noisy()), { guess: ['dx/dt = a*v'] })).rejects.toThrow(/left side/);
  await expect(readRequest(csvOf(noisy()), { guess: ['x = a*v'] })).rejects.toThrow(/left side is "x"/);
});

test('a run needs none of its files once it is made', async () => {
  const [table, other] = [csvOf(noisy()), csvOf(noisy(2))];
  const place = await newRun(table, { generations: 1, guess, test: [other] });
  [table, other].forEach((path) => rmSync(path));
  expect((await finish(place)).best.tests).toEqual([
    { file: other, mse: expect.any(Number), nmse: expect.any(Number) },
  ]);
});

test('the leader is shown with its numbers, even where it uses one constant twice', async () => {
  const place = await newRun(csvOf(noisy()), { generations: 1, guess: ['a*x*v + a'] });
  await finish(place);
  expect((await status('a', { home: place.home })).generations[0].expression).toMatch(/^[\d.xv*+ ]+$/);
});

test('a search that leaves only noise stops soon, and a new time takes it further', async () => {
  const place = await newRun(csvOf(noisy()), { guess });
  await finish(place);
  expect(await place.run.state()).toMatchObject({ finished: 3, stop: expect.stringContaining('only noise') });
  await change(place, { maxTime: '45s' });
  await finish(place, { seconds: 10 });
  expect((await place.run.state()).finished).toBeGreaterThan(4);
});

test('a search with no gain stops early, and a new total takes it further', async () => {
  const place = await newRun(csvOf(noisy()), { guess, patience: 8 });
  await finish(place);
  expect(await place.run.state()).toMatchObject({
    isComplete: true,
    finished: 9,
    stop: expect.stringContaining('no gain'),
  });
  await change(place, { generations: 12 });
  await finish(place);
  expect(await place.run.state()).toMatchObject({ isComplete: true, finished: 12, stop: undefined });
});

test('a time limit counts the whole run, and only a higher one lets it go on', async () => {
  const place = await newRun(csvOf(noisy()), { guess, maxTime: '1m30s' });
  await finish(place, { seconds: 25 });
  expect(await place.run.state()).toMatchObject({ isComplete: true, finished: 3 });
  await expect(change(place, { maxTime: '95s' })).rejects.toThrow('--max-time 95s');
  await change(place, { maxTime: '2.5m' });
  await finish(place, { seconds: 25 });
  expect(await place.run.state()).toMatchObject({ isComplete: true, finished: 6 });
});

test('predict needs only the columns that are used, and marks gaps and rows outside the range', async () => {
  const data = tableOf({ t: [1, 3], T: [1, 2] }, (t) => 2.5 * t);
  const place = await newRun(csvOf(data), { guess: ['a*t'] });
  await finish(place);
  const { home } = place;
  const { predictions, outside } = await predict('a', file('new.csv', 'z;t\n1;2,0\n2;\n3;10,0\n'), { home });
  expect(predictions).toEqual([5, null, 25]);
  expect(outside).toEqual([[], [], ['t']]);
  await expect(predict('a', file('new.csv', 'T\n1\n2\n'), { home })).rejects.toThrow('no numbers under "t"');
  await expect(predict('a', csvOf(data), { home, entry: 9 })).rejects.toThrow('--entry cannot be 9');
  expect((await predict('a', csvOf(data), { home, entry: 1 })).errors.nmse).toBeGreaterThan(0.9);
});

test('intervals for new rows follow noise that grows, and a row that was set aside does not widen them', async () => {
  const sample = (seed) => tableOf({ t: [1, 20] }, (t) => 2.37 * t, { rows: 600, noise: 0.05, seed });
  const [data, fresh] = [sample(1), sample(2)];
  for (const row of [3, 4, 5]) data.target.values[row] = 5000 * row;
  const place = await newRun(csvOf(data), { guess: ['a*t'], generations: 1 });
  await finish(place);
  const { intervals } = await predict('a', csvOf(fresh), { home: place.home });
  for (const isHigh of [false, true]) {
    const rows = [...intervals.keys()].filter((row) => fresh.inputs[0].values[row] > 10 === isHigh);
    const held = rows.filter(
      (row) => intervals[row][0] < fresh.target.values[row] && fresh.target.values[row] < intervals[row][1],
    );
    expect(held.length / rows.length).toSatisfy((share) => share > 0.9 && share < 0.985);
  }
});

test("the paper's preset has its budget, and a flag overrides it", async () => {
  const { search, limits, problem } = await readRequest(csvOf(noisy()), { preset: 'paper', llm: 'm', niches: true });
  expect(search).toMatchObject({ islands: 1, samples: 20, refinerCalls: 0, niches: true });
  expect(limits).toEqual({ generations: 100, maxCalls: 10_000 });
  expect(problem.settings.fitting).toBe('paper');
});

test('a dry run needs no key, and shows what is said of the data', async () => {
  const { requests, baseUrl } = await previewDiscovery(csvOf(noisy()), { llm: 'm', about: 'Drag on a sphere.' });
  expect(baseUrl).toBe('https://api.openai.com/v1');
  expect(JSON.stringify(requests[0])).toContain('Drag on a sphere.');
});

test.each([
  [{ baseUrl: 'http://localhost:1/v1' }, '--base-url is for a model behind a server'],
  [{ llm: 'local', timeout: 5 }, '--timeout is for a model behind a server'],
  [{ maxTime: '10' }, 'with its unit'],
  [{ llm: 'm', maxCalls: 5 }, 'Raise --max-calls'],
  [{ inputs: ['x,w'] }, 'has no column "w"'],
  [{ guess: ['a*sin(x)'], functions: ['exp'] }, 'not among the allowed functions'],
  [{ guess: ['a*log(x - 2)'] }, 'The guess "a*log(x - 2)" cannot be used. It is undefined'],
  [{ llm: 'm', library: 'nowhere.json' }, 'Cannot read the library'],
])('%j is refused before a run is made', async (options, words) => {
  await expect(readRequest(csvOf(noisy()), options)).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringContaining(words),
  });
});
