import { expect, test } from 'vitest';
import { readCells } from '../../../lib/tables/cells.js';
import { formula, notesOf, plain, read, saved, workbook } from './files.js';

const withLast = (cells, settings) =>
  workbook({ Data: [['u', 'v', 'work'], ...cells.map((cell, row) => [2 * row, row * row, cell])] }, settings);
const stale = '<calcPr fullCalcOnLoad="1"/>';

test.each([
  ['no values', withLast([formula(), formula(), formula()])],
  ['some values', withLast([3, formula(4), formula()])],
  ['zeros in place of values', withLast([formula(0), formula(0), formula(0)], stale)],
])('formulas saved with %s are refused where they would be used, and otherwise named', async (_, book) => {
  for (const settings of [{}, { target: 'v' }, { target: 'work' }])
    await expect(read(book, settings)).rejects.toThrow(/"work" .* formulas with no saved values/);
  expect(notesOf(await read(book, { target: 'v', inputs: ['u'] }))).toMatch(/no saved values: work/);
});

test('a formula gives its saved value, even if that is 0', async () => {
  expect(plain(await read(withLast([formula(0), formula(4), formula(1)], stale))).work).toEqual([0, 4, 1]);
});

test('an answer that is a formula with no saved value is refused', async () => {
  const path = await saved(
    workbook({
      Data: [
        ['prompt', 'answer'],
        ['2+2', formula()],
      ],
    }),
  );
  await expect(readCells(path, { expected: ['prompt'] })).rejects.toThrow(/Line 2 .* no saved values/);
});

test.each([1, 3, 1_000_000])('a cell far to the side, in row %i, is named and changes nothing', async (line) => {
  const rows = [
    ['u', 'v'],
    [1, 5],
    [3, 4],
  ];
  rows[line - 1] = [...(rows[line - 1] ?? []), { value: 7, at: `XAB${line}` }];
  const table = await read(workbook({ Data: rows }));
  expect([plain(table), table.dropped]).toEqual([{ u: [1, 3], v: [5, 4] }, 0]);
  expect(notesOf(table)).toContain(`XAB${line}`);
});
