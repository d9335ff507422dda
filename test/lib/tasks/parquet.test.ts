import { parquetWriteBuffer } from 'hyparquet-writer';
import { expect, test } from 'vitest';
import { read } from './samples.js';

function parquet(columns, options) {
  const columnData = Object.entries(columns).map(([name, [type, ...data]]) => ({ name, type, data }));
  return Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 1, ...options }));
}

test.each([
  ['INT64', 2n ** 63n - 1n, '9223372036854775807'],
  ['INT64', 0n, '0'],
  ['FLOAT', 0.1, '0.1'],
  ['BOOLEAN', false, 'false'],
  ['STRING', 'naïve ☂', 'naïve ☂'],
])('a value of type %s keeps its spelling, and a null is no answer', async (type, value, answer) => {
  const { examples } = await read('t.parquet', parquet({ prompt: ['STRING', 'a', 'b'], answer: [type, value, null] }));
  expect(JSON.parse(JSON.stringify(examples)).map((example) => example.answer)).toEqual([answer, undefined]);
});

test('class labels become their names, and -1 is no label', async () => {
  const features = { label: { _type: 'ClassLabel', names: ['bad', 'good'] } };
  const kvMetadata = [{ key: 'huggingface', value: JSON.stringify({ info: { features } }) }];
  const bytes = parquet({ text: ['STRING', 'a', 'b', 'c'], label: ['INT64', 1n, 0n, -1n] }, { kvMetadata });
  const { examples, notes } = await read('t.parquet', bytes, { promptColumn: 'text', answerColumn: 'label' });
  expect(examples.map(({ answer }) => answer)).toEqual(['good', 'bad', undefined]);
  expect(notes).toEqual([expect.stringMatching(/read as their names: label/)]);
});

test.each([
  [parquet({ prompt: ['STRING', 'a'] }).subarray(0, -3), /t\.parquet cannot be read as Parquet/],
  ['version git-lfs\noid sha256:0\n', /git lfs pull/],
])('a file that is not whole is refused with the cause (%#)', async (bytes, message) => {
  await expect(read('t.parquet', bytes)).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(message),
  });
});
