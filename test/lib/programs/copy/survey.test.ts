import { appendFileSync, chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { adviceOn } from '../../../../lib/programs/copy/notes.js';
import { git, repositoryOf, requestOf, taskText } from '../repositories.js';
import { folderOf } from '../tasks.js';

const TASK = { 'skerry.yaml': taskText('p.py'), 'p.py': 'x = 1\n' };
const filled = (...paths) => Object.fromEntries(paths.map((path) => [path, 'x']));
const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${folder}/${path}`, text]));
const copied = async (folder, options?) => (await requestOf(folder, options)).files.map(({ path }) => path).sort();

afterEach(() => vi.unstubAllEnvs());

describe.skipIf(process.platform === 'win32')('a task in a git repository', () => {
  test('gets what git keeps, as it is on the disk, and no secret', async () => {
    const files = {
      ...TASK,
      'sub/.gitignore': 'out/\n!kept.log',
      ...filled(
        'a.log',
        'forced.log',
        'sub/kept.log',
        'sub/out/a',
        'gone',
        '.env',
        '.npmrc',
        '.cargo/config.toml',
        '.cargo/credentials.toml',
      ),
    };
    const top = repositoryOf({ '.gitignore': '*.log', ...under('task', files) }, ['task/forced.log']);
    appendFileSync(join(top, '.git/info/exclude'), '\nmine\n');
    for (const name of ['mine', 'untracked é', '.untracked', 'p.py']) writeFileSync(join(top, 'task', name), 'y = 2');
    rmSync(join(top, 'task/gone'));
    const { files: taken, program, notes, copy } = await requestOf(join(top, 'task'));
    expect(taken.map(({ path }) => path).sort()).toEqual([
      '.cargo/config.toml',
      'forced.log',
      'p.py',
      'sub/.gitignore',
      'sub/kept.log',
      'untracked é',
    ]);
    expect([program, copy.subfolder]).toEqual(['y = 2', 'task']);
    expect(notes).toContain('Left out because git ignores them: a.log, mine and sub/out.');
    expect(adviceOn(copy, "No such file: 'sub/out/a'")).toContain('--include sub/out');
  });

  test('gets ignored files that are included, held out or the program, and no neighbour of theirs', async () => {
    const more = 'include: [data/train, .tool/rc]\nheldOut: { evaluate: x, files: [data/test] }';
    const others = filled(
      'a',
      'data/train/1',
      'data/train/.env',
      'data/test/1',
      'data/other',
      '.tool/rc',
      '.tool/other',
    );
    const top = repositoryOf({
      ...TASK,
      'skerry.yaml': taskText('p.py', more),
      '.gitignore': 'data\np.py\n.tool',
      ...others,
    });
    expect(await copied(top)).toEqual(['.gitignore', '.tool/rc', 'a', 'data/test/1', 'data/train/1', 'p.py']);
    await expect(copied(top, { include: ['.git'] })).rejects.toThrow('included ".git"');
  });

  test.each([{ '.gitignore': 'task/' }, { '.gitignore': '*' }, { 'task/.gitignore': '*' }])(
    'is copied whole if all of it is ignored: %j',
    async (rule) => {
      const top = repositoryOf({ ...rule, ...under('task', { ...TASK, ...filled('data') }) });
      expect(await copied(join(top, 'task'))).toEqual(['data', 'p.py']);
    },
  );

  test("follows a submodule's own rules, and names one that is empty", async () => {
    const library = repositoryOf({ '.gitignore': '*.o', 'a.c': 'x' });
    git(library, 'commit', '-m', 'a');
    const top = repositoryOf(TASK);
    git(top, 'submodule', 'add', library, 'full');
    git(top, 'update-index', '--add', '--cacheinfo', `160000,${git(library, 'rev-parse', 'HEAD').trim()},empty`);
    writeFileSync(join(top, 'full/a.o'), 'x');
    const { files, notes } = await requestOf(top);
    expect(files.map(({ path }) => path).sort()).toEqual(['.gitmodules', 'full/.gitignore', 'full/a.c', 'p.py']);
    expect(notes.join()).toMatch(/ignores them: full\/a\.o.*git submodule update --init.*: empty\./);
  });

  test("runs nothing that the repository's configuration names, and stays in its own folder", async () => {
    const top = repositoryOf({ ...TASK, '.gitattributes': '* filter=f', '.gitignore': 'out', out: 'x' });
    const hook = join(folderOf({ hook: '#!/bin/sh\ntouch "$0.ran"\n' }), 'hook');
    chmodSync(hook, 0o755);
    for (const key of ['core.fsmonitor', 'core.pager', 'filter.f.clean']) git(top, 'config', key, hook);
    git(top, 'ls-files');
    expect(existsSync(`${hook}.ran`)).toBe(true);
    rmSync(`${hook}.ran`);
    git(top, 'config', 'core.worktree', folderOf({}));
    vi.stubEnv('GIT_INDEX_FILE', join(top, 'none'));
    expect(await copied(top)).toEqual(['.gitattributes', '.gitignore', 'p.py']);
    expect(existsSync(`${hook}.ran`)).toBe(false);
  });

  test('is refused without git, with a way out that works', async () => {
    const top = repositoryOf({ ...TASK, '.gitignore': 'out', out: 'x' });
    vi.stubEnv('PATH', folderOf({}));
    await expect(copied(top)).rejects.toThrow(
      'git is not installed. Install it, or copy ignored files too with --include "."',
    );
    expect(await copied(top, { include: ['.'] })).toEqual(['out', 'p.py']);
  });
});
