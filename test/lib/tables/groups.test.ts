import { expect, test } from 'vitest';
import { readData, readRows } from '../../../lib/tables/table.js';
import { file } from '../../support/models.js';

const path = file('wells.csv', 'x,y,Well\n1,2,1.1\n2,,lost\n2,3,1.10\n3,5,\n4,6,none\n5,8,1.1\n');

test('groups are named as they were typed, and their column is neither the target nor an input', async () => {
  const { inputs, target, group, lines, notes } = await readData(path, { by: 'well' });
  expect([inputs.map(({ name }) => name), target.name, lines]).toEqual([['x'], 'y', [2, 4, 6, 7]]);
  expect(group).toEqual({ name: 'Well', labels: ['1.1', '1.10', 'none'], values: Float64Array.of(0, 1, 2, 0) });
  expect(notes.join()).toContain('no complete row: lost');
});

test('a mark for no value is a gap, and spellings of a word are one group, but symbols and genotypes are not', async () => {
  const cells = ['Site 1', 'NA', 'site1', ' SITE  1', '#N/A', 'Na', '-', 'Co', 'CO', 'AaBb', 'aabb', 'NaN'];
  const table = await readData(
    file('sites.csv', `g,x,y\n${cells.map((cell, i) => `${cell},${i * i},${i % 5}`).join('\n')}`),
    { by: 'g' },
  );
  expect(table.group!.labels).toEqual(['Site 1', 'Na', '-', 'Co', 'CO', 'AaBb', 'aabb']);
  expect([...table.group!.values]).toEqual([0, 0, 0, 1, 2, 3, 4, 5, 6]);
  expect(table.notes.join()).toMatch(/gaps.*NA, #N\/A, NaN.*groups.*Na, -.*"site1" as "Site 1".*Co, CO/);
  const { group } = await readRows(file('more.csv', 'g,x\nSITE1,1\nn/a,2\nCO,3\n'), table);
  expect([...group.values]).toEqual([0, NaN, 4]);
});

test('in a further table, groups keep their numbers', async () => {
  const table = await readData(path, { by: 'Well' });
  const { group } = await readRows(file('more.csv', 'Well,x\nnone,1\nnew,2\n1.1,3\n'), table);
  expect([...group.values]).toEqual([2, 3, 0]);
  await expect(readRows(file('bare.csv', 'x\n1\n2\n'), table)).rejects.toThrow('no column "Well"');
});
