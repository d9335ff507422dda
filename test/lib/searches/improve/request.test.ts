import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { InputError } from '../../../../lib/errors.js';
import { readRequest } from '../../../../lib/searches/improve/request.js';
import { file, scratch } from '../../../support/models.js';
import { folderOf, numberTask } from '../../programs/tasks.js';

const read = (folder, options = {}) => readRequest(folder, { llm: 'm', ...options }, scratch());

afterEach(() => vi.unstubAllEnvs());

test.skipIf(process.platform === 'win32')(
  'no secret, environment or record is copied, even through a link',
  async () => {
    const secrets = [
      '.env',
      '.git/config',
      'a/prod.env',
      'id_rsa',
      'secrets.yaml',
      'env/pyvenv.cfg',
      'runs/store/runs/a',
    ];
    const folder = numberTask('exclude: big/\nheldOut: { evaluate: x, files: [./test, last] }', {
      ...Object.fromEntries([...secrets, 'big/data'].map((path) => [path, 'SECRET'])),
      'config.yaml': 'llm: {api_key: "SECRET", n: 1}\n# api_key: SECRET',
      'test/answers': '1',
      'data/last': '1',
    });
    symlinkSync(file('outside', 'SECRET'), join(folder, 'out'));
    symlinkSync('.env', join(folder, 'in'));
    symlinkSync('test/answers', join(folder, 'answers'));
    symlinkSync('data/last', join(folder, 'last'));
    const { files, notes } = await read(folder);
    expect(files.filter(({ bytes }) => bytes.includes('SECRET'))).toEqual([]);
    const paths = (heldOut) => files.flatMap((file) => (file.heldOut === heldOut ? file.path : [])).sort();
    expect(paths(false)).toEqual(['config.yaml', 'evaluate.mjs', 'factor.txt', 'program.mjs']);
    expect(paths(true)).toEqual(['answers', 'data/last', 'last', 'test/answers']);
    expect(notes.join()).toContain('.env, env');
  },
);

test.skipIf(process.platform === 'win32')('a grant that would show a held-out file is refused', async () => {
  const folder = numberTask('heldOut: { evaluate: x, files: [data/test] }', { 'data/test': '1', 'data/train': '1' });
  await expect(read(folder, { allowRead: [join(folder, 'data')] })).rejects.toThrow('held-out data/test');
  await read(folder, { allowRead: [join(folder, 'data/train')] });
});

test("a key among an OpenEvolve evaluator's arguments is not kept", async () => {
  const config = 'evaluator: {evaluator_args: {judge_api_key: SECRET, n: 12345}}';
  const { setup } = await read(folderOf({ 'initial_program.py': 'x = 1', 'evaluator.py': '', 'config.yaml': config }));
  expect(JSON.stringify(setup)).toContain('12345');
  expect(JSON.stringify(setup)).not.toContain('SECRET');
});

test('the home folder and an oversized one are refused', async () => {
  const folder = numberTask('', { big: '' });
  truncateSync(join(folder, 'big'), 2 ** 30);
  await expect(read(folder)).rejects.toThrow(/512 MB at big.*--exclude/);
  await read(folder, { exclude: ['big'] });
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, folder);
  await expect(read(folder)).rejects.toThrow('home folder');
});

test("a flag overrides the task's file, which overrides the default", async () => {
  const { settings } = await read(numberTask('minimize: yes\nevalTimeout: 5\nrepeats: 2'), { repeats: 7 });
  expect(settings).toMatchObject({ minimize: true, evalTimeout: 5, repeats: 7, maxMemory: 2048 });
});

test.each([
  [numberTask('allowNetwork: true'), 'allowNetwork'],
  [numberTask('minimise: true'), /minimise.*Its keys are.*minimize/],
  [numberTask('evalTimeout: 5s'), 'skerry.yaml, evalTimeout'],
  [numberTask('a: b: c'), 'line 4'],
  [numberTask('heldOut: { evaluate: x }'), 'heldOut.files'],
  [numberTask('heldOut: { evaluate: x, files: [tset.csv] }'), 'tset.csv'],
  [numberTask('', { 'program.mjs': Buffer.from('// é', 'latin1') }), 'UTF-8'],
  [folderOf({ 'skerry.yaml': 'description: d\nprogram: ../p.py\nevaluate: x' }), 'not among the files'],
  [folderOf({ 'evaluator.py': '' }), 'initial_program'],
  [folderOf({}), 'skerry init'],
])('a wrong folder is refused with its cause: %#', async (folder, words) => {
  const error = await read(folder).catch((error) => error);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(words);
});
