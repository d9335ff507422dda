import { writeFile } from 'node:fs/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../../lib/errors.js';
import { readCells } from '../../../lib/tables/cells.js';
import { toCsv } from '../../../lib/tables/csv.js';
import { saved, workbook } from './files.js';

const read = async (content) => readCells(await saved(content), { expected: ['prompt', 'answer'] });
const examples = [
  ['Say "hi", then;\nstop', 'hi'],
  ['# of legs?', '007'],
];

test.each([
  ['commas', 'prompt,answer\n"Say ""hi"", then;\nstop",hi\n# of legs?,007\n', [2, 4]],
  ['Excel', '\uFEFFPrompt;ANSWER ;\r\n"Say ""hi"", then;\r\nstop";hi;\r\n;;\r\n# of legs?;007;\r\n', [2, 5]],
  ['a title', 'Prompt\n\nprompt\tanswer\n"Say ""hi"", then;\nstop"\thi\n# of legs?\t007', [4, 6]],
  ['two files joined', 'prompt, answer\n"Say ""hi"", then;\nstop", hi\nprompt, answer\n# of legs?, "007"', [2, 5]],
  ['a workbook', workbook({ Notes: [['see next']], Data: [[], ['Prompt', 'Answer'], ...examples] }), [3, 4]],
])('examples saved with %s read the same, each with its line', async (_, content, lines) => {
  const rows = examples.map((cells, index) => ({ cells, line: lines[index] }));
  expect(await read(content)).toEqual({ header: ['prompt', 'answer'], rows });
});

test('a lone column keeps its commas, and a quote inside a cell is text', async () => {
  const { rows } = await read('prompt\nOne, two\nA 5" nail\n');
  expect(rows.map(({ cells }) => cells)).toEqual([['One, two'], ['A 5" nail']]);
});

test.each([
  ['question,reply\na,b', /no column "prompt".*question, reply/],
  ['prompt,answer\na,b\nOne, two,3', /line 3, has 3 cells/],
  ['prompt,answer\n"open,b\nc,d', /line 2, opens a quote/],
  ['prompt,answer\n"open,b\nc,"d"\ne,f', /line 2, opens a quote/],
  ['prompt,Prompt\na,b', /two columns named/],
  [Buffer.from('\x01\0\x02\0\x03\0binary'), /neither text nor/],
  [' \n', /is empty/],
])('a faulty file is refused with its cause: %j', async (content, message) => {
  const error = await read(content).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

test('any text that is written is read back', async () => {
  const path = await saved('');
  const text = fc.string({ unit: fc.constantFrom(...'a1 ,;|"\n\té#') }).filter((text) => /^[^\t]*[a1]/.test(text));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(text, text)), async (rows) => {
      await writeFile(path, toCsv([['prompt', 'answer'], ...rows]));
      const table = await readCells(path, { expected: ['prompt'] });
      expect(table.rows.map(({ cells }) => cells)).toEqual(rows);
    }),
  );
});

test('written text never starts a formula, and numbers stay numbers', () => {
  const row = ['=1+1', '-x', ' @a', 'a;=b', -1.5e-19, NaN, null, true];
  expect(toCsv([row])).toBe(`'=1+1,'-x,' @a,"a;'=b",-1.5e-19,,,true\n`);
});
