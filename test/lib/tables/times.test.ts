import { expect, test } from 'vitest';
import { readRows, readTestTable } from '../../../lib/tables/table.js';
import { formatted, notesOf, plain, read, saved, workbook } from './files.js';

const text = (times, name = 'when') => `${name};y\n${times.map((time, row) => `${time};${row * row + 1}`).join('\n')}`;
const book = (serials, format, settings) =>
  workbook({ Log: [['when', 'y'], ...serials.map((serial, row) => [formatted(serial, format), row + 1])] }, settings);

test.each([
  [text(['2023-03-01', '2023-02-27']), [2, 0], 'days since 2023-02-27'],
  [text(['01/03/2024', '28/02/2024']), [2, 0], 'days since 2024-02-28'],
  [text(['2/28/24', '3/1/24']), [0, 2], 'days since 2024-02-28'],
  [text(['01.02.2024', '01.03.2024']), [0, 29], 'days since 2024-02-01'],
  [text(['30-Dec-99', 'Sun, Jan 2nd, 2000']), [0, 3], 'days since 1999-12-30'],
  [text(['2024-05-01 23:59:59.75', '2024-05-02T00:00:01']), [0, 1.25], 'seconds since 2024-05-01T23:59:59.750'],
  [text(['2024-03-31T01:30+01:00', '2024-03-31T03:30+02:00']), [0, 3600], 'seconds since 2024-03-31T00:30:00 UTC'],
  [text(['11:59:30 AM', '12:00:15 PM']), [0, 45], 'seconds since 11:59:30'],
  [text(['23:50:00', '00:10:00', '00:20:00']), [0, 1200, 1800], 'seconds since 23:50:00'],
  [text(['20:00:00', '18:00:00', '01:00:00']), [68400, 61200, 0], 'seconds since 01:00:00'],
  [text(['0:45:00', '27:30:00']), [0.75, 27.5], 'hours'],
  [text(['0 days 00:45:00', '1 day, 3:30:00']), [0.75, 27.5], 'hours'],
  [text(['00:45:00', '01:30:00'], 'elapsed'), [0.75, 1.5], 'hours'],
  [text(['0:45', '61:30'], 'lap (mm:ss)'), [0.75, 61.5], 'minutes'],
  ['when y\n2024-05-01 10:00:00 3\n2024-05-01 10:00:30 5', [0, 30], 'seconds since 2024-05-01T10:00:00'],
  [
    `Gain,20\nStart,2024-05-01\n\n${text(['10:00:00', '10:00:30']).replaceAll(';', ',')}`,
    [0, 30],
    'seconds since 10:00:00',
  ],
  [book([45000, 45003], 14), [0, 3], 'days since 2023-03-15'],
  [book([45000, 45003], 'd mmm yyyy', '<workbookPr date1904="1"/>'), [0, 3], 'days since 2027-03-16'],
  [book([0.25, 0.5], 'hh:mm'), [0, 21600], 'seconds since 06:00:00'],
  [book([0.25, 0.5], '[h]:mm'), [6, 12], 'hours'],
  [book([-0.25, 70], 46), [-6, 1680], 'hours'],
])('times are counted in a stated unit from a stated origin: %#', async (content, values, countedIn) => {
  const table = await read(content);
  expect([[...table.inputs[0].values], table.inputs[0].countedIn]).toEqual([values, countedIn]);
  expect(notesOf(table)).toContain(`is counted in ${countedIn}`);
});

test('a date that could be two is refused until its order is given', async () => {
  const content = text(['01/02/2024', '01/03/2024']);
  await expect(read(content)).rejects.toThrow(/line 2 .*2024-02-01 or 2024-01-02.*--dates dmy or --dates mdy/);
  expect(plain(await read(content, { dates: 'dmy' })).when).toEqual([0, 29]);
  expect(plain(await read(content, { dates: 'mdy' })).when).toEqual([0, 1]);
});

test.each([
  [['13/02/2024', '02/14/2024'], /line 3.*one order/],
  [['2024-02-13', '10:00:00'], /line 3.*no date/],
  [['2024-02-13T10:00Z', '2024-02-13T11:00'], /line 3.*no time zone/],
])('times that do not go together are refused: %j', async (times, message) => {
  await expect(read(text(times))).rejects.toThrow(message);
});

test('a date is never the target by default, and one that never changes needs no order', async () => {
  const table = await read('y,day,when\n1,01/02/2024,10:00:00\n4,01/02/2024,10:00:07');
  expect(plain(table)).toEqual({ when: [0, 7], y: [1, 4] });
});

test.each([
  [
    ['13/02/2024', '15/02/2024'],
    ['01/03/2024', '02/03/2024'],
    [17, 18],
  ],
  [
    ['2024-02-13', '2024-02-15'],
    ['2024-02-12 12:00', 'Feb 20, 2024'],
    [-0.5, 7],
  ],
  [
    ['09:00:00', '10:00:00'],
    ['08:59:00', '22:00:00'],
    [-60, 46800],
  ],
  [
    ['23:00:00', '01:00:00'],
    ['00:30:00', '02:00:00'],
    [5400, 10800],
  ],
  [
    ['1:00:00', '30:00:00'],
    ['02:00:00', '03:30:00'],
    [2, 3.5],
  ],
])("a further table is counted from the first one's origin: %j %j", async (first, further, values) => {
  const table = await read(text(first));
  expect(plain(await readTestTable(await saved(text(further)), table)).when).toEqual(values);
  const alone = await readRows(await saved(`when\n${further.map((time) => `"${time}"`).join('\n')}`), table);
  expect([...alone.inputs[0].values]).toEqual(values);
});

test('plain numbers do not stand in for dates in a further table', async () => {
  const table = await read(text(['2024-02-13', '2024-02-15']));
  await expect(readTestTable(await saved(text([45000, 45001])), table)).rejects.toThrow(/holds plain numbers/);
});
