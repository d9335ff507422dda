import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { init } from '../../../../api/init.js';
import { readRequest } from '../../../../lib/searches/improve/request.js';
import { scratch } from '../../../support/models.js';
import { folderOf } from '../../programs/tasks.js';

const project = (files) =>
  folderOf({ 'src/a.c': 'int a;', 'src/b.c': 'int b;', 'train.txt': '1', 'data/later.txt': '2', ...files });
const given = { program: ['src/*.c'], test: 'make test', benchmark: './bench train.txt' };

async function wrapped(folder, options) {
  await init(folder, { ...given, ...options });
  return readRequest(folder, { llm: 'm' }, scratch());
}

test("a project's benchmark is rebuilt and timed, and the data that only the held-out command names is held out", async () => {
  const folder = project({ Makefile: 'bench: src/a.c\n\tcc -o bench src/*.c\n' });
  const { setup, settings, files } = await wrapped(folder, { heldOut: './bench train.txt ./data/later.txt' });
  expect(setup.task.stages.map(({ command, score }) => [command.at(-1), score])).toEqual([
    ['make bench', 'none'],
    ['make test', 'none'],
    ['./bench train.txt', 'time'],
  ]);
  expect([setup.task.setup.command.at(-1), setup.task.heldOutStages.at(-1).score]).toEqual(['make bench', 'time']);
  expect(setup.task.stages.map(({ keep }) => keep)).toEqual([true, false, undefined]);
  expect(settings).toMatchObject({ minimize: true, parallel: 1 });
  expect(files.filter(({ heldOut }) => heldOut).map(({ path }) => path)).toEqual(['data/later.txt']);
});

test.each(['true', 'no', '0x10', '*a: [b] # c', `echo "$x" 'y' \\\n- z: &w`])(
  'the command %j stays text',
  async (text) => {
    const options = { test: text, benchmark: text, description: text, pattern: ': (\\d+) #', better: 'higher' };
    const { setup, settings } = await wrapped(project(), options);
    expect([setup.task.description, ...setup.task.stages.map(({ command }) => command.at(-1))]).toEqual([
      text,
      text,
      text,
    ]);
    expect([setup.task.stages[1].pattern, settings.minimize]).toEqual([options.pattern, false]);
  },
);

test.each([
  [{ test: undefined }, '--test is needed'],
  [{ program: ['src/*.rs'] }, 'src/*.rs is not among'],
  [{ pattern: '(\\d+)' }, '--better'],
  [{ pattern: '\\d+', better: 'lower' }, /--pattern.*one group/],
  [{ heldOut: './bench', heldOutFile: ['none.txt'] }, 'none.txt'],
])('%j is refused, and nothing is written', async (options, words) => {
  const folder = project();
  await expect(wrapped(folder, options)).rejects.toThrow(words);
  expect(readdirSync(folder)).not.toContain('skerry.yaml');
});

test('a compiled program with no build is told of --build', async () => {
  expect((await init(project(), given)).notes.join(' ')).toContain('Give --build');
  expect((await init(project(), { ...given, build: 'make' })).notes.join(' ')).not.toContain('Give --build');
});

test('a task that is there stays as it is', async () => {
  const folder = project({ 'skerry.yaml': 'mine' });
  await expect(wrapped(folder)).rejects.toThrow('there already');
  expect(readFileSync(`${folder}/skerry.yaml`, 'utf8')).toBe('mine');
});
