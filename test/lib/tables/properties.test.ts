import { writeFile } from 'node:fs/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../../lib/errors.js';
import { readData } from '../../../lib/tables/table.js';
import { plain, saved, workbook } from './files.js';

const SEEDED = { seed: 1, numRuns: 60 };

const names = fc.shuffledSubarray(['depth', 'Température', 'load (kN)', 'flow_rate', 'Größe [µm]'], { minLength: 2 });
/** Odd quarters, so that each number shows its decimal mark. */
const value = fc.integer({ min: -1e6, max: 1e6 }).map((count) => (2 * count + 1) / 4);
const tables = names.chain((header) =>
  fc
    .tuple(...header.map(() => fc.uniqueArray(value, { minLength: 4, maxLength: 4 })))
    .map((columns) => ({ header, columns })),
);
const dialects = fc.record({
  marks: fc.constantFrom([',', '.'], [';', ','], [';', '.'], ['\t', '.'], ['\t', ','], ['|', '.'], ['   ', '.']),
  above: fc.constantFrom('', 'Results of the spring trial\n\n', '# made by the rig\n'),
  wraps: fc.boolean(),
  end: fc.constantFrom('\n', '\r\n', '\r'),
  encode: fc.constantFrom(
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\uFEFF${text}`),
    (text) => Buffer.from(text, 'latin1'),
    (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
    (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  ),
});
const rowsOf = (columns) => columns[0].map((_, row) => columns.map((column) => column[row]));

async function reader() {
  const path = await saved('');
  return (content, settings = {}) => writeFile(path, content).then(() => readData(path, settings));
}

test('a table reads the same in every dialect and encoding, and as a workbook', async () => {
  const read = await reader();
  await fc.assert(
    fc.asyncProperty(tables, dialects, async ({ header, columns }, { marks, above, wraps, end, encode }) => {
      const [separator, mark] = marks;
      const top = header.map((name) => (wraps && separator.length === 1 ? `"${name.replace(' ', '\n')}"` : name));
      const rows = rowsOf(columns).map((row) => row.map((cell) => String(cell).replace('.', mark)));
      const text = above + [top, ...rows].map((row) => row.join(separator)).join('\n');
      const expected = Object.fromEntries(header.map((name, at) => [name, columns[at]]));
      expect(plain(await read(encode(text.replaceAll('\n', end))))).toEqual(expected);
      expect(plain(await read(workbook({ Data: [header, ...rowsOf(columns)] })))).toEqual(expected);
    }),
    SEEDED,
  );
});

test('dates keep their distances in every spelling', async () => {
  const read = await reader();
  const spellings = fc.constantFrom(
    ['en-CA', {}],
    ['en-GB', {}, 'dmy'],
    ['en-US', {}, 'mdy'],
    ['de-DE', {}],
    ['ja-JP', {}],
    ['en-US', { dateStyle: 'full' }],
    ['en-GB', { dateStyle: 'medium' }],
  );
  const days = fc.uniqueArray(fc.integer({ min: -20_000, max: 40_000 }), { minLength: 2 });
  await fc.assert(
    fc.asyncProperty(days, spellings, async (counts, [locale, style, dates]) => {
      const { format } = new Intl.DateTimeFormat(locale, { ...style, timeZone: 'UTC' });
      const rows = counts.map((day, row) => `"${format(day * 86_400_000)}",${row}`);
      const { day } = plain(await read(`day,y\n${rows.join('\n')}`, { dates }));
      expect(day).toEqual(counts.map((count) => count - Math.min(...counts)));
    }),
    SEEDED,
  );
});

test('any file gives finite columns of one length, or an error that is meant for the user', async () => {
  const read = await reader();
  const cell = fc.constantFrom(
    ...'x|y|err|1|2.5|7|1,234|3 ± 1|10:00|01/02/2024|2024-05-06||NA|"|#|kg|Total'.split('|'),
  );
  const rows = fc.array(fc.array(cell, { minLength: 1, maxLength: 3 }), { maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(rows, fc.constantFrom(',', ';', ' '), async (cells, separator) => {
      const table = await read(cells.map((row) => row.join(separator)).join('\n')).catch((error) => error);
      if (table instanceof Error) return void expect(table).toBeInstanceOf(InputError);
      for (const values of Object.values(plain(table)))
        expect(values.filter(Number.isFinite)).toHaveLength(table.lines.length);
    }),
    { ...SEEDED, numRuns: 300 },
  );
});
