import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Random } from '../../../../lib/random.js';
import { diffsOf, patchOf } from '../../../../lib/searches/improve/patch.js';
import { git, repositoryOf } from '../../programs/repositories.js';

const LINES = ['a', 'b', '', ' ', '\tc', '-- a/x', '++ b/x', '@@ -1 +1 @@', '\\ No newline', 'é\u2028', 'd\re', '\f'];
const NAMES = ['a.py', 'my file.c', 'é/漢字.rs', "it's 2020-01-01", '-x', 'b/a.py', '[id].ts'];

function textOf(random, length = random.int(12)) {
  const end = ['\n', '\r\n'][random.int(2)];
  const lines = Array.from({ length }, () => LINES[random.int(LINES.length)]);
  return ['', '\uFEFF'][random.int(2)] + lines.join(end) + ['', end][random.int(2)];
}

test.each([
  ['at the top of a repository', '.', '.', []],
  ['in a subfolder', 'my task', 'my task', []],
  ['from the top, for a subfolder', 'my task', '.', ['--directory=my task']],
])('git applies a patch of any texts %s, and keeps their modes', (_, folder, from, flags) => {
  const random = new Random(0, folder, from);
  const long = (letter, end) => Array.from({ length: 1100 }, (_, index) => letter + index).join('\n') + end;
  const changes = [
    ...Array.from({ length: 120 }, (_, index) => {
      const before = index % 5 === 0 ? undefined : textOf(random);
      const after = before && index % 2 ? before.replace('a', 'z') + textOf(random, 1) : textOf(random);
      return { path: `${index}/${NAMES[index % NAMES.length]}`, before, after };
    }),
    { path: 'emptied', before: 'a\n', after: '' },
    { path: 'filled', before: '', after: 'a\n' },
    { path: 'rewritten', before: long('a', ''), after: long('b', '\n') },
  ].filter(({ before = '', after }) => before !== after);
  const old = changes.filter(({ before }) => before !== undefined);
  const top = repositoryOf(Object.fromEntries(old.map(({ path, before }) => [join(folder, path), before])));
  chmodSync(join(top, folder, 'filled'), 0o755);
  const { mode } = statSync(join(top, folder, 'filled'));
  writeFileSync(join(top, 'patch'), patchOf(diffsOf(changes)));
  git(join(top, from), 'apply', ...flags, join(top, 'patch'));
  expect(changes.map(({ path }) => readFileSync(join(top, folder, path), 'utf8'))).toEqual(
    changes.map(({ after }) => after),
  );
  expect(statSync(join(top, folder, 'filled')).mode).toBe(mode);
});
