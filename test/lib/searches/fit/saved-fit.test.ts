import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exportRun, fit, predict, runs, status } from '../../../../index.js';
import { valueAt } from '../../../../lib/equations/syntax/expression.js';
import { read } from '../../equations/tables.js';
import { file, scratch } from '../../../support/models.js';

const line = file('line.csv', 'x,y,sigma\n0,1,2\n1,3,2\n2,4,2\n3,8,2\n');
const wells = file('wells.csv', 'well,x,y\n<b>,0,1\n<b>,1,3\n<b>,2,4\n<b>,3,8\n=B,0,5\n=B,2,9.5\n=B,4,13\n');
const near = (numbers) => numbers.map((number) => expect.closeTo(number, 3));

test('a named fit is a run with a report, and an unnamed one leaves nothing', async () => {
  const home = scratch();
  await fit(line, { home, equation: 'y = a*x + b' });
  const saved = await fit(line, { home, equation: 'y = a*x + b', name: 'line' });
  expect(await status('line', { home })).toEqual(saved);
  expect(await runs({ home })).toMatchObject({ runs: [{ run: 'line', kind: 'fit' }] });
  expect(existsSync(join(home, 'reports', 'line.html'))).toBe(true);
  await expect(fit(line, { home, equation: 'y = a*x', name: 'line' })).rejects.toThrow('line');
  await expect(predict('line', line, { home, entry: 2 })).rejects.toThrow('--entry would have no effect');
});

test.each([
  ['the scatter', {}, 4.302653 * Math.sqrt(0.9)],
  ['the given uncertainties', { uncertainty: 'sigma' }, 1.959964 * 2],
])("a line's intervals are those of the closed form, from %s", async (_, options, margin) => {
  const home = scratch();
  const { intervals } = await fit(line, { home, equation: 'y = a*x + b', name: 'line', ...options });
  const around = (value, variance) => near([-1, 1].map((side) => value + side * margin * Math.sqrt(variance)));
  expect(intervals.a).toEqual(around(2.2, 0.2));
  expect(await predict('line', file('new.csv', 'x,k\n1.5,a\n4,b\n,3\n'), { home })).toMatchObject({
    curveIntervals: [around(4, 0.25), around(9.5, 1.5), null],
    intervals: [around(4, 1.25), around(9.5, 2.5), null],
    outside: [[], ['x'], []],
  });
});

test("a grouped fit predicts and exports each group's own curve", async () => {
  const [home, out] = [scratch(), scratch()];
  const { groups } = await fit(wells, { home, equation: 'a*x + b', by: 'well', shared: ['a'], name: 'wells' });
  const expected = ['=B', '<b>'].map((label) => groups[label].constants.a * 4 + groups[label].constants.b);
  const { predictions, outside, notes } = await predict('wells', file('new.csv', 'well,x\n=B,4\n<b>,4\nC,1\n'), {
    home,
  });
  expect([predictions, outside]).toEqual([
    [...near(expected), null],
    [[], ['x'], []],
  ]);
  expect(notes.join()).toContain('group that was not fitted');
  expect(readFileSync(join(home, 'reports', 'wells.html'), 'utf8')).toContain('&#60;b&#62;');

  await exportRun('wells', { home, out });
  expect(readFileSync(join(out, 'constants.csv'), 'utf8').trim().split('\n')).toHaveLength(4);
  const python = readFileSync(join(out, 'equation.py'), 'utf8');
  expect(valueAt(read(/"=B": lambda x: (.*),/.exec(python)[1]), [4])).toBeCloseTo(expected[0], 9);
});

test('with nothing shared, each group gets the result of a table of its own', async () => {
  const [grouped, alone] = [
    await fit(wells, { equation: 'a*x + b', by: 'well' }),
    await fit(line, { equation: 'y = a*x + b' }),
  ];
  expect(grouped).toMatchObject({ rows: 7, degreesOfFreedom: 3, chiSquare: null });
  expect(grouped.groups['<b>']).toMatchObject({ constants: alone.constants, intervals: alone.intervals });
});

test.each([
  [{ shared: ['a'] }, '--shared is for groups'],
  [{ by: 'well', shared: ['a,q'] }, '--shared names "q"'],
  [{ by: 'plate' }, 'no column "plate"'],
  [{ by: 'well', equation: 'a + b*x + c*x^2 + d*x^3' }, 'group "=B" has 3 rows'],
  [{ bounds: 'a=2' }, '--bounds cannot hold "a=2"'],
  [{ bounds: 'a=2:1' }, 'lower one first'],
  [{ bounds: 'a=0:,a=:1' }, 'twice'],
  [{ bounds: 'a=0:', start: 'a=-1' }, 'outside its bounds'],
])('%j is refused with its cause', async (options, words) => {
  await expect(fit(wells, { equation: 'a*x + b', ...options })).rejects.toThrow(words);
});

test('a stray row is named by its line, and marked in the export', async () => {
  const [home, out] = [scratch(), scratch()];
  const rows = Array.from({ length: 12 }, (_, x) => `${x},${x === 4 ? 80 : 2 * x + Math.sin(x * x) / 10}`);
  const path = file('typed.csv', ['x,y', '1,', ...rows].join('\n'));
  expect(await fit(path, { home, equation: 'a*x', loss: 'robust', name: 'r' })).toMatchObject({
    strays: [7],
    rows: 11,
  });
  await exportRun('r', { home, out });
  expect(readFileSync(join(out, 'residuals.csv'), 'utf8').match(/^.*true$/gm)).toEqual([
    expect.stringMatching(/^4,80,/),
  ]);
});
