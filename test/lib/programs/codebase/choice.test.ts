import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Codebase } from '../../../../lib/programs/codebase/codebase.js';
import { withAliases } from '../../../../lib/programs/codebase/program.js';
import { repositoryOf, requestOf, taskText } from '../repositories.js';
import { folderOf, marked } from '../tasks.js';

const HELD_OUT = 'heldOut: { evaluate: cd src && python3 -m judge, files: [src/answers.py] }\n';
const PATHS = [
  'evaluate.py',
  'cases.txt',
  'Makefile',
  'tests/a.py',
  'src/a.py',
  'src/b/c.py',
  'src/b/c_test.py',
  'src/answers.py',
  'src/judge.py',
];
const FILES = Object.fromEntries(PATHS.map((path) => [path, 'x = 1\n']));

const taskOf = (program, more = '', files = {}, make = folderOf) =>
  make({
    ...FILES,
    'skerry.yaml': taskText(program, HELD_OUT + more, 'X=1 python3 -u ./evaluate.py --cases=cases.txt'),
    ...files,
  });

async function codebaseOf(folder) {
  const { setup, program } = await requestOf(folder);
  return new Codebase(setup.task, program);
}

test.each(['.', '**', '**/*', 'src', '**/*.py', '{src,tests}/**'])(
  '%s reaches no evaluator, test or held-out file, nor a place beside one',
  async (glob) => {
    const codebase = await codebaseOf(taskOf(glob));
    expect(codebase.paths).toEqual(['src/a.py', 'src/b/c.py']);
    const others = [
      ...PATHS.filter((path) => !codebase.paths.includes(path)),
      'skerry.yaml',
      'json.py',
      'src/json/__init__.py',
    ];
    expect(others.filter((path) => codebase.fill([[path, 'x = 2']]).ok)).toEqual([]);
  },
);

test.each([
  ['src', '[python3 src/judge.py, python3 evaluate.py src/b/cases.csv]', ['src/a.py', 'src/answers.py', 'src/b/c.py']],
  ['src/b', 'cc src/b/c.py && python3 evaluate.py src/b/cases.csv', ['src/b/c.py']],
  ['*.py', 'make score', ['other.py']],
  [['src/a.py', 'other.py'], 'python3 src/a.py | python3 evaluate.py 2>&1', ['other.py', 'src/a.py']],
  [['src/a.py', 'other.py'], '[{ run: python3 src/a.py, score: time }]', ['other.py', 'src/a.py']],
])('%j under "%s" lets the program change, and not what scores it', async (program, evaluate, paths) => {
  const files = { Makefile: 'score:\n\t@python3 evaluate.py', 'other.py': 'x', 'src/b/cases.csv': '1' };
  const folder = folderOf({ ...FILES, ...files, 'skerry.yaml': taskText(program, '', evaluate) });
  expect((await codebaseOf(folder)).paths).toEqual(paths);
});

test("a file that the evaluator or a test uses changes only on the user's word", async () => {
  const files = {
    'evaluate.py': 'import solver, checks\nrun("runner.py")',
    'checks.py': 'from geometry import area',
    'tests/a.py': 'import reference',
    'solver.py': 'import inner',
    ...Object.fromEntries(['runner', 'geometry/__init__', 'reference', 'inner'].map((name) => [`${name}.py`, 'x = 1'])),
  };
  await expect(requestOf(taskOf('.', '', files))).rejects.toThrow(
    /checks.py \(in evaluate.py\), reference.py \(in tests.a.py\), runner.py .* solver.py/,
  );
  const context = 'context: [checks.py, runner.py, reference.py]';
  await expect(requestOf(taskOf(['.', 'solver.py'], context, files))).rejects.toThrow(
    'uses: geometry/__init__.py (in checks.py).',
  );
  const { paths } = await codebaseOf(taskOf(['.', 'solver.py', '!geometry'], context, files));
  expect(paths).toEqual(['inner.py', 'solver.py', 'src/a.py', 'src/b/c.py']);
});

test('a new file must lie where a pattern reaches, and take the place of nothing on the disk', async () => {
  const files = {
    '.gitignore': 'out',
    'src/b/out/a.py': '',
    'src/b/blob': Buffer.from([0, 255]),
    'src/b/api.py': 'y = 1',
  };
  const codebase = await codebaseOf(taskOf(['src/b', '!src/b/api.py'], '', files, repositoryOf));
  const refused = [
    '../a.py',
    '/a.py',
    '.git/config',
    'out/b.py',
    'blob',
    'api.py',
    'c.py/d.py',
    'C.py',
    'conftest.py',
    '../d.py',
    'a\nb',
  ];
  const isTaken = (name) => codebase.fill([[`src/b/${name}`, 'x = 2']]).ok;
  expect([...refused, 'd.py', 'e/constructor'].filter(isTaken)).toEqual(['d.py', 'e/constructor']);
});

test('a program holds only the files that differ, keeps their form and regions, and is read back from its code', async () => {
  const files = { 'src/a.py': `fixed\n${marked('a')}`, 'src/b/c.py': '\uFEFFc\r\nd', 'src/b/same.py': 's\n' };
  const codebase = await codebaseOf(taskOf(['src/a.py', 'src/b'], '', files));
  const parent = codebase.fill([
    ['src/a.py', marked('b')],
    ['src/b/same.py', 's  '],
  ]).solution;
  const { solution } = codebase.fill(
    [
      ['src/b/c.py', 'c\ne'],
      ['src/b/n.md', 'File: x\n```\ny\n```'],
    ],
    parent,
  );
  expect(solution).toEqual({
    'src/a.py': `fixed\n${marked('b')}`,
    'src/b/c.py': '\uFEFFc\r\ne',
    'src/b/n.md': 'File: x\n```\ny\n```\n',
  });
  for (const program of [solution, {}]) expect(codebase.parse(codebase.codeOf(program)).solution).toEqual(program);
  expect(codebase.fill([['src/a.py', `other\n${marked('b')}`]]).reason).toMatch(/^src\/a.py: Only marked/);
});

test('context is shown and cannot change, and never holds what is held out', async () => {
  const { task } = (await requestOf(taskOf(['src', 'src/a.py'], 'context: [src/*.py]'))).setup;
  expect([task.context, task.sources.files].map(Object.keys)).toEqual([['src/judge.py'], ['src/a.py', 'src/b/c.py']]);
});

test.skipIf(process.platform === 'win32')('a link to a file or a folder shows the changed file', async () => {
  const folder = taskOf('src');
  symlinkSync('a.py', join(folder, 'src/link.py'));
  symlinkSync('src/b', join(folder, 'lib'));
  const { task } = (await requestOf(folder)).setup;
  const changed = { 'src/a.py': 'a', 'src/b/c.py': 'c' };
  expect(Object.keys(task.sources.files)).toEqual(Object.keys(changed));
  expect(withAliases(changed, task.aliases)).toEqual({ ...changed, 'src/link.py': 'a', 'lib/c.py': 'c' });
});

const large = Object.fromEntries(Array.from({ length: 11 }, (_, index) => [`src/${index}.py`, 'x'.repeat(2e5)]));

test.each([
  [taskOf(['src/a.py', 'evaluate.py']), 'evaluate.py is what a command runs'],
  [taskOf(['src/a.py', 'src/answers.py']), 'answers.py is not among'],
  [taskOf(['src/a.py', 'skerry.yaml']), 'skerry.yaml is not among'],
  [taskOf('src', 'context: src/answers.py'), 'answers.py is not among'],
  [taskOf('src/a.py', 'context: src/a.py'), 'under program too'],
  [taskOf(['src', 'lib/*.py']), '*.py is not among'],
  [taskOf('tests'), /No file.*tests.a.py/],
  [taskOf('src', '', large), 'Name only those that matter'],
  [taskOf('c.yaml', '', { 'c.yaml': 'api_key: abcdefghijklmnop' }), 'holds an api_key'],
  [folderOf({ 'skerry.yaml': 'program: *.py' }), 'in quotes'],
])('a wrong choice of files is refused with its cause: %#', async (folder, words) => {
  await expect(requestOf(folder)).rejects.toThrow(words);
});
