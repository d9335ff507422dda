import { describe, expect, test } from 'vitest';
import { InputError } from '../../../lib/errors.js';
import { readRows, readTestTable } from '../../../lib/tables/table.js';
import { notesOf, plain, read, saved, workbook } from './files.js';

const clean = { time: [0.5, 1.5, 4], mass: [1250.5, -2, 6e23] };
const body = '0.5,1250.5\n1.5,-2\n4,6e23\n';
const rows = clean.time.map((time, row) => [time, clean.mass[row]]);

test.each([
  ['a byte-order mark and old line ends', `\uFEFFtime,mass\n${body}`.replaceAll('\n', '\r')],
  ['tabs', `time,mass\n${body}`.replaceAll(',', '\t')],
  ['tabs for alignment', 'time\t\tmass\n0.5\t1250.5\n1.5\t\t-2\n4\t\t\t6e23'],
  ['semicolons and decimal commas', 'time;mass\n0,5;1.250,5\n1,5;-2\n4;6E+23\n'],
  ['quoted decimal commas', 'time,mass\n"0,5","1 250,5"\n"1,5",−2\n4,6×10²³\n'],
  ['aligned columns', ' time    mass\n ----    ----\n  0.5  1250.5\n  1.5      -2  # odd\n    4  6.0D+23\n'],
  ['aligned decimal commas', 'time mass\n0,5 1250,5\n1,5 -2\n4 6e23\n'],
  ["NumPy's commented header", `# run 7, cold\n# time mass\n${body.replaceAll(',', ' ')}`],
  ['a commented header and units', `# time,mass\n# s,kg\n${body}`],
  ['a remark below a commented header', `# time mass\n# Second attempt\n${body.replaceAll(',', ' ')}`],
  ['a remark above a commented header', `# Second attempt\n# time mass\n${body.replaceAll(',', ' ')}`],
  ['a setting below a commented header', `# time mass\n# operator: kim\n${body.replaceAll(',', ' ')}`],
  ['labelled names and units', `# Fields: time, mass\n# units: s kg\n# cold start\n${body.replaceAll(',', ' ')}`],
  ['labelled names that are cut otherwise', `# columns: time mass\n${body}`],
  ['a comment for each name', `# Column 1: time\n# Column 2: mass\n${body.replaceAll(',', ' ')}`],
  ["a logger's header", `"TOA5","Hut","CR6"\n"time","mass"\n"TS","stones"\n"","Tot"\n${body}`],
  ['types below the units', `time,mass\ns,kg\nfloat,double\n${body}`],
  ['UTF-16', Buffer.from(`\uFEFFtime,mass\n${body}`.replaceAll(',', '\t'), 'utf16le')],
  ['zero bytes from a loss of power', `time,mass\n${body.replace('\n', '\n\0\0\0\n')}`],
  ['Markdown', '| time | mass |\n|---|--:|\n| 0.5 | 1250.5 |\n| 1.5 | -2 |\n| 4 | 6e23 |\n'],
  ['a title with commas', `Trial 3, Monday\n\ntime,mass\n${body}`],
  ['a list of settings', `Operator,Kim\n${'Gain,20\n'.repeat(9)}time,mass\n${body}`],
  ['settings with numbers', `Range,0,10\n5,6\ntime,mass\n${body}`],
  ['units', `time,mass\ns,kg\n${body}`],
  ['bracketed units', `Sample A,\ntime,mass\n[ticks],[stone]\n${body}`],
  ['units beside numbers', 'time,mass\n0.5 s,"1,250.5 kg"\n1.5s,-2 kg\n4 s,6e23 kg'],
  ['comments and empty rows', 'time,mass\n# first, slowly\n0.5,1250.5\n\n,\n#1,1\n1.5,-2\n4,6e23\n'],
  ['a repeated header', 'time,mass\n0.5,1250.5\ntime,mass\n1.5,-2\n4,6e23\n'],
  ['a footer', `time,mass\n${body}Total,99\nEnd of report\n`],
  ["pandas's index", ',time,mass\n0,0.5,1250.5\n1,1.5,-2\n2,4,6e23\n'],
  ["R's row names", '"time" "mass"\n"1" 0.5 1250.5\n"2" 1.5 -2\n"3" 4 6e23\n'],
  ['well names', 'well,time,mass\n1A,0.5,1250.5\n2A,1.5,-2\n1B,4,6e23\n'],
  ['rows labelled like summaries', 'kind,time,mass\nmin,0.5,1250.5\nmean,1.5,-2\nmax,4,6e23\n'],
  ['a first row of errors', `time,mass\nERR,ERR\n${body}`],
  ['units in words', `time,mass\nSeconds,Kilograms\n${body}`],
  ['spaces around separators', 'time ,\tmass\n0.5 ,\t1250.5\n1.5 , "-2" \n4 ,\t6e23'],
  ['figures worked out at the side', 'time,mass,,\n0.5,1250.5,,7\n1.5,-2,,9\n4,6e23,,\n5,,,\n6,,,'],
  ['a # column', '#,time,mass\n1,0.5,1250.5\n2,1.5,-2\n3,4,6e23\n'],
  ['labels that start with #', 'run,time,mass\n#a,0.5,1250.5\n#b,1.5,-2\n#c,4,6e23\n'],
  ['text with other separators', 'note,time,mass\na; 12345 b,0.5,1250.5\nc; 67890 d,1.5,-2\ne; 55555 f,4,6e23\n'],
  [
    'aligned text with spaces',
    'site      time  mass\nNew York  0.5   1250.5\nLa Paz    1.5   -2\nRome      4     6e23\n',
  ],
  ['a workbook', workbook({ About: [['Trial', 3]], Data: [['Title'], [], ['time', 'mass'], ['s', 'kg'], ...rows] })],
])('a table with %s reads as the clean one', async (_, content) => {
  expect(plain(await read(content))).toEqual(clean);
});

test.each([
  ['lambda,E,e\n1,5,2\n3,4,7', ['lambda', 'E', 'e']],
  ['m,g\n1,5\n3,4', ['m', 'g']],
  ['# Run 1, cold\nm,g\n1,5\n3,4', ['m', 'g']],
  ['Operator,Kim\n\nT,V\n1,5\n3,4', ['T', 'V']],
  ['t (s) Dichte [g/l]\n1 5\n3 4', ['t (s)', 'Dichte [g/l]']],
  ['flow rate   de\u0301bit max\n100 500\n300 400', ['flow rate', 'débit max']],
  ['t, s;v, m/s\n1,5;2,5\n3,5;4,25', ['t, s', 'v, m/s']],
  ['% water,yield\n1,5\n3,4', ['% water', 'yield']],
  ['depth,2020,2021\n1,5,2\n3,4,7', ['depth', '2020', '2021']],
  ['"Force\r\n(N)";"Travel\r\nof the\r\npiston"\r\n1;5\r\n3;4', ['Force (N)', 'Travel of the piston']],
  ['"a\nb","c\nd"\ns,kg\n1,5\n3,4', ['a b', 'c d']],
  [Buffer.from('Coût (\x80),Durée (µs)\n1,5\n3,4', 'latin1'), ['Coût (€)', 'Durée (µs)']],
  ['depth,2024-01-01,2024-02-01\n1,5,2\n3,4,7', ['depth', '2024-01-01', '2024-02-01']],
  ['x,x\n1,5\n3,4', ['x', 'x (2)']],
  ['1,5\n3,4', ['x1', 'x2']],
])('the columns of %j keep their names', async (content, names) => {
  const table = await read(content);
  expect([...table.inputs, table.target].map(({ name }) => name)).toEqual(names);
  expect(table.lines).toHaveLength(2);
});

describe('a number such as 1,234', () => {
  const ys = async (content, settings) => plain(await read(content, settings)).y;

  test('follows the other numbers of its file', async () => {
    expect(await ys('x;y\n0,5;1,234\n2;2,500')).toEqual([1.234, 2.5]);
    expect(await ys('x;y\n0,5;1.234\n2;2.500')).toEqual([1234, 2500]);
    expect(await ys('x,y\n0.5,"1,234"\n2,999')).toEqual([1234, 999]);
    expect(await ys('x,y\n1,1.234\n5,2.500')).toEqual([1.234, 2.5]);
  });

  test('is refused when nothing settles it, until the user does', async () => {
    await expect(ys('x;y\n1;1.234\n5;2.500')).rejects.toThrow(/"1.234" in line 2 .*--decimal/);
    await expect(ys('x\ty\n1\t1,234\n5\t2,500')).rejects.toThrow(/--decimal/);
    expect(await ys('x;y\n1;1.234\n5;2.500', { decimal: 'comma' })).toEqual([1234, 2500]);
  });

  test('is noted when taken at face value', async () => {
    expect(notesOf(await read('x\ty\n1\t1.234\n5\t2.500'))).toMatch(/"1.234".*decimal point/);
  });

  test('is never in doubt when a workbook holds it as a number', async () => {
    const sheet = [
      ['x', 'y'],
      ['0,5', 1.234],
      ['2,5', 2.5],
    ];
    expect(await ys(workbook({ sheet }))).toEqual([1.234, 2.5]);
  });
});

const wide = `id,site,n,g,spare,mass (kg),y,y_err,note
1,a,7,9.8,,5,1,0.1,x
2,b,8,9.8,,,2,0.2,x
3,c,9,9.8,1,2,NaN,0.2,x
4,d,10,9.8,,<3,4,0.1,x
5,e,11,9.8,,1,9,0.3,x
6,f,12,9.8,,4,3,0.4,
`;

test('every column and row that is left out is named or counted', async () => {
  const table = await read(wide, { uncertainty: 'y_err' });
  expect(plain(table)).toEqual({ n: [7, 11, 12], 'mass (kg)': [5, 1, 4], y: [1, 9, 3] });
  expect([...table.uncertainty.values]).toEqual([0.1, 0.3, 0.4]);
  expect(table).toMatchObject({ dropped: 3, lines: [2, 6, 7] });
  const said = [
    /target is "y"/,
    /text: site, note/,
    /empty: spare/,
    /constant: g/,
    /counter: id/,
    /"n" goes up/,
    /"<3" in line 5/,
    /3 of 6/,
  ];
  for (const note of said) expect(notesOf(table)).toMatch(note);
});

test('chosen columns come in their order, and gaps in other columns cost no row', async () => {
  const table = await read(wide, { target: 'Y_ERR', inputs: ['g', 'id'] });
  expect(Object.keys(plain(table))).toEqual(['g', 'id', 'y_err']);
  expect(table.dropped).toBe(0);
  expect((await read(wide, { target: 'mass' })).target.name).toBe('mass (kg)');
});

test('a gap in aligned columns never shifts a value', async () => {
  const table = await read('a  b  c\n1  2  3\n4     6\n7  9  8\n2  5  1');
  expect(plain(table)).toEqual({ a: [1, 7, 2], b: [2, 9, 5], c: [3, 8, 1] });
  expect(table.dropped).toBe(1);
});

test('a sheet is chosen by name or number', async () => {
  const book = workbook({ First: [['a', 'b'], ...rows], Second: [['c', 'd'], ...rows] });
  expect(notesOf(await read(book))).toMatch(/sheet "First" of: First, Second/);
  for (const sheet of ['second', '2']) expect((await read(book, { sheet })).target.name).toBe('d');
  await expect(read(book, { sheet: 'Third' })).rejects.toThrow(/sheets are: First, Second/);
});

test('a long sheet keeps every row, in order and with its line', async () => {
  const many = Array.from({ length: 60_000 }, (_, row) => (row % 7 === 3 ? [] : [2 * row, row / 4]));
  const book = workbook({ Long: [['Größe', 'y'], ...many], Short: [['c', 'd'], ...rows] });
  const { inputs, target, lines, notes } = await read(book);
  expect(inputs[0].name).toBe('Größe');
  expect(notes[0]).toMatch(/of: Long, Short\./);
  expect(lines).toHaveLength(many.filter(({ length }) => length).length);
  expect(lines.filter((line, row) => target.values[row] !== many[line - 2][1])).toEqual([]);
});

test('rows far below the first are read as those are', async () => {
  const many = Array.from({ length: 5000 }, (_, row) => `${2 * row};${row === 4999 ? '0,5' : '1,250'}`);
  const { target } = await read(`x;y\n${many.join('\n')}`);
  expect([target.values.length, target.values[0], target.values.at(-1)]).toEqual([5000, 1.25, 0.5]);
});

test.each([
  [wide, { target: 'Rate' }, /no column "Rate".*mass \(kg\).*--target/],
  [wide, { target: 'mass (g)' }, /no column/],
  [wide, { target: 'site' }, /holds text, such as "a" in line 2/],
  [wide, { target: 'g' }, /one value throughout/],
  [wide, { target: 'y', inputs: ['y'] }, /chosen twice/],
  ['x,y,s\n1,2,0.1\n3,5,0', { uncertainty: 's' }, /line 3.*above 0/],
  ['x,y\n1,5,2,5\n3,5,4,5', {}, /line 2, has 4 cells/],
  ['x,y\n1,2\n3,1,234.5\n4,5', {}, /line 3, has 3 cells/],
  ['x;y\n1;2,5\n3;4.25', {}, /one decimal mark/],
  ['x,y\n1,2 kg\n3,400 g', {}, /one unit/],
  ['x,y\n1,2\n3,5\n4,1\n\nu,v\n1,2\n3,4\n5,6', {}, /line 6.*second table/],
  ['x,y\n1,\n,2\n3,\n,4', {}, /Every row/],
  ['x,y\n1,2', {}, /one complete row|no numeric column/],
  ['y\n1\n5\n2', {}, /no numeric column that varies/],
  ['x,y\n', {}, /no rows of numbers/],
  ['PK\x03\x04 cut short', {}, /does not open as an xlsx/],
])('a table that cannot be used is refused with its cause: %j %j', async (content, settings, message) => {
  const error = await read(content, settings).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
});

describe('a second table', () => {
  const shape = { inputs: [{ name: 't' }, { name: 'T', unit: 'K' }], target: { name: 'rate' } };

  test('is matched by name, whatever its order and dialect', async () => {
    const table = await readTestTable(await saved('Rate;extra;T;t\n0,5;a;300;1\n;b;300;2\n0,7;c;300;3'), shape);
    expect(plain(table)).toEqual({ t: [1, 3], T: [300, 300], rate: [0.5, 0.7] });
    expect(table.dropped).toBe(1);
  });

  test('to predict keeps every row in its place, and needs no target', async () => {
    const { inputs, target, lines } = await readRows(await saved('T,t,rate\n300,,\n\n310,2,\nhot,3,'), shape);
    expect(inputs.map(({ values }) => [...values])).toEqual([
      [NaN, 2, 3],
      [300, 310, NaN],
    ]);
    expect([target, lines]).toEqual([undefined, [2, 4, 5]]);
  });

  test.each(['t\n1,5\n', 't\n1.5', 't,T\n1.5,2'])('may be one row of one column: %j', async (content) => {
    const { inputs } = await readRows(await saved(content), { ...shape, inputs: [{ name: 't' }] });
    expect([...inputs[0].values]).toEqual([1.5]);
  });

  test.each([
    ['t,rate\n1,2', /under "T"/],
    ['t,T\n1,2', /under "rate"/],
    ['1,2,3', /no header row/],
    ['t,T,rate\ns,°C,1/s\n1,2,3', /in °C.*in K/],
  ])('is refused if it does not match: %j', async (content, message) => {
    await expect(readTestTable(await saved(content), shape)).rejects.toThrow(message);
  });
});
