import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { easyTask, skerry, until } from '../support/cli.js';
import { file, scratch, tiny } from '../support/models.js';

test('a run ends by printing the path of its report, and does not fail if that cannot be written', async () => {
  const home = join(scratch(), 'my runs');
  const search = ['--model', tiny(), '--population', 2, '--islands', 1, '--generations', 1, '--name', 'r'];
  const { stdout, stderr } = await skerry('evolve', file('t.jsonl', easyTask()), ...search, '--home', home);
  const path = join(home, 'reports', 'r.html');
  expect(stdout.trimEnd().split('\n').at(-1)).toBe(`Report: ${path}`);
  expect(stderr).toContain(`"skerry resume r --home '${home}'"`);

  const out = join(scratch(), 'new', 'page.html');
  expect((await skerry('report', 'r', '--out', out, '--json', '--home', home)).json).toEqual({
    path: out,
    runs: ['r'],
  });
  const undated = (page) => readFileSync(page, 'utf8').replace(/page written [^<]*/, '');
  expect(undated(out)).toBe(undated(path));

  rmSync(join(home, 'reports'), { recursive: true });
  writeFileSync(join(home, 'reports'), 'in the way');
  expect(await skerry('resume', 'r', '--json', '--home', home)).toMatchObject({
    code: 0,
    json: { status: 'completed' },
    stderr: expect.stringContaining('The report was not written.'),
  });
});

test('a run that goes on leaves no page with its old standing, and a comparison says when it was written', async () => {
  const home = scratch();
  const command = (...args) => skerry(...args, '--home', home);
  const task = file('t.jsonl', easyTask());
  await command(
    'evolve',
    task,
    '--model',
    tiny(),
    '--population',
    2,
    '--stop-at',
    2,
    '--generations',
    1,
    '--name',
    'r',
  );
  await command('score', task, '--model', tiny(), '--name', 's');
  const both = (await command('report', 'r', 's', '--json')).json.path;
  expect(readFileSync(both, 'utf8')).toMatch(/page written \d{4}-\d\d-\d\d \d\d:\d\d UTC/);
  const path = join(home, 'reports', 'r.html');
  expect(readFileSync(path, 'utf8')).toContain('status completed');
  try {
    await command('resume', 'r', '--generations', 100_000, '--detach');
    expect(existsSync(path)).toBe(false);
    await until(async () => (await command('status', 'r', '--json')).json.status === 'running');
    await command('report', 'r');
    expect(readFileSync(path, 'utf8')).toContain('status running');
  } finally {
    await command('pause', 'r');
  }
  expect(readFileSync(path, 'utf8')).toContain('status paused');
});
