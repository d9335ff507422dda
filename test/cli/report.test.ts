import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { easyTask, skerry } from '../support/cli.js';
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
  expect(readFileSync(out, 'utf8')).toBe(readFileSync(path, 'utf8'));

  rmSync(join(home, 'reports'), { recursive: true });
  writeFileSync(join(home, 'reports'), 'in the way');
  expect(await skerry('resume', 'r', '--json', '--home', home)).toMatchObject({
    code: 0,
    json: { status: 'completed' },
    stderr: expect.stringContaining('The report was not written.'),
  });
});
