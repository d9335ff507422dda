import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Records } from '../../../lib/store/records.js';
import { FolderStore } from '../../../lib/store/store.js';

function fresh() {
  const folder = mkdtempSync(join(tmpdir(), 'skerry-'));
  return { file: join(folder, 'run', 'a.jsonl'), records: new Records(new FolderStore(folder), 'run') };
}

test('racing writers all get the one value that was stored', async () => {
  const { records } = fresh();
  const values = await Promise.all([1, 2, 3, 4, 5].map((value) => records.once('a', () => value)));
  expect(new Set(values)).toEqual(new Set([await records.read('a')]));
  expect(await records.names()).toEqual(['a']);
});

test('finished work is not done again', async () => {
  const { records } = fresh();
  await records.once('a', () => 'first\nline');
  expect(await records.once('a', () => expect.unreachable())).toBe('first\nline');
});

test('a damaged record is named', async () => {
  const { records, file } = fresh();
  await records.create('a', { score: 0.25 });
  writeFileSync(file, readFileSync(file, 'utf8').replace('0.25', '0.75'));
  await expect(records.read('a')).rejects.toThrow('run/a.jsonl is damaged');
});

test('a record of a later format asks for an upgrade', async () => {
  const { records, file } = fresh();
  await records.create('a', 1);
  writeFileSync(file, readFileSync(file, 'utf8').replace(/"format":\d+/, '"format":99'));
  await expect(records.read('a')).rejects.toThrow('newer Skerry');
});
