import { expect, test } from 'vitest';
import { fit } from '../../../../index.js';
import { file } from '../../../support/models.js';

const table = file(
  'cart.csv',
  [
    'id,Distance (m),mass (g),mass (kg),g,who,Time (s)',
    '1,3,5,,2,ann,1',
    '2,12,6,1,2,bo,2',
    '3,27,8,2,2,cy,3',
    '4,48,9,4,2,di,4',
  ].join('\n'),
);

test('the equation chooses the columns: a gap elsewhere costs no row, and a constant column stays a column', async () => {
  const result = await fit(table, { equation: 'Distance = a * g * Time^2' });
  expect(result).toMatchObject({ rows: 4, target: 'Distance (m)', constants: { a: expect.closeTo(1.5, 9) } });
  expect(Object.keys(result.constants)).toEqual(['a']);
});

test('of two columns with one short name, either can be used alone', async () => {
  const { constants, rows } = await fit(table, { equation: 'k * mass_kg', target: 'time' });
  expect([Object.keys(constants), rows]).toEqual([['k'], 3]);
});

test('a column that is named by its position is the one that discover names so', async () => {
  const path = file('gas.csv', 'who,y,温度,压力\nann,2,1,7\nbo,4,2,3\ncy,10,5,4\n');
  for (const equation of ['y = a * x1', 'y = a * 温度'])
    expect((await fit(path, { equation })).constants.a).toBeCloseTo(2);
});

test('a start decides between optima', async () => {
  const from = async (start) => (await fit(table, { equation: '(b * Time)^2', target: 'Distance', start })).constants.b;
  expect([await from('b=2'), await from(' b = -2 ')]).toEqual([expect.closeTo(3 ** 0.5), expect.closeTo(-(3 ** 0.5))]);
});

test.each([
  [{ equation: 'a * who' }, 'holds text'],
  [{ equation: 'a * g * time' }, 'but Time is'],
  [{ equation: 'log(Distance) = a * Time' }, 'Solve it for the column to predict'],
  [{ equation: 'Time = a / (mass_kg - 2)' }, 'undefined in line 4'],
  [{ equation: 'a * q' }, 'uses no column'],
  [{ equation: 'a * Distance', start: 'a=0,5' }, '--start cannot hold "5"'],
  [{}, '--equation'],
])('%j is refused with its cause', async (options, words) => {
  await expect(fit(table, options)).rejects.toThrow(words);
});

test.each([
  [{ equation: 'speed = a * Time' }, /no column "speed", which is the equation's left side/],
  [{ equation: 'f(Time) = a * Time' }, /no column "f\(Time\)"/],
  [{ equation: 'dDistance/dTime = a * g' }, /no column "dDistance\/dTime".*--dynamics/],
  [{ equation: 'u = Time^2\nspeed = (a * u\n + b)' }, /no column "speed"/],
  [{ equation: 'Distance = a * g', target: 'Time' }, /left side is "Distance \(m\)", but the target is "Time \(s\)"/],
])('a left side is never replaced by another column: %j', async (options, message) => {
  await expect(fit(table, options)).rejects.toThrow(message);
});

test.each([
  { equation: 'u = Time^2; Distance = a * u' },
  { equation: 'Distance(Time) = a * Time^2' },
  { equation: 's = a * Time^2', target: 'Distance' },
])('the last left side, or --target, names the target: %j', async (options) => {
  expect(await fit(table, options)).toMatchObject({ target: 'Distance (m)', constants: { a: expect.closeTo(3) } });
});

test("of two comments that could be the header, the one with the equation's words is", async () => {
  const path = file('scan.txt', '# angle counts\n# first scan\n1 2\n2 4\n4 8\n');
  expect(await fit(path, { equation: 'a * angle' })).toMatchObject({ target: 'counts' });
});

test('the Python of a fit to dates says what they were counted in', async () => {
  const path = file('log.csv', 'day,mass\n2022-12-30,4\n2023-01-01,8\n2023-01-04,14\n');
  const { constants, python } = await fit(path, { equation: 'a * day + b' });
  expect(constants).toEqual({ a: expect.closeTo(2), b: expect.closeTo(4) });
  expect(python).toContain('# day is in days since 2022-12-30.');
});
