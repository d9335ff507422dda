// A search over several files, from the model's replies to the patch, the files and the page.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { openHome } from '../../../../lib/home.js';
import { Bench } from '../../../../lib/programs/bench.js';
import { exportProgram } from '../../../../lib/searches/improve/export.js';
import { describeImprovement } from '../../../../lib/searches/improve/summary.js';
import { Run } from '../../../../lib/store/run.js';
import { scratch } from '../../../support/models.js';
import { git, repositoryOf, taskText } from '../../programs/repositories.js';
import { edit, folderOf, improveHere } from '../../programs/tasks.js';
import { HOSTILE, pageOn, wordsOf } from '../../report/runs.js';
import { canSandbox } from '../../sandbox/users.js';

afterEach(() => vi.restoreAllMocks());

const whole = (path, code) => `File: ${path}\n\`\`\`\n${code}\n\`\`\`\n`;

test.skipIf(!canSandbox)('the exported patch and files give the reported score', async () => {
  const top = repositoryOf({
    'task/skerry.yaml': taskText('src', '', 'sh score.sh'),
    'task/score.sh': 'echo "{\\"score\\": $(( $(src/a.sh) + $(tail -qn 1 src/*.txt | tr -d "\\r" | paste -sd+) ))}"',
    'task/src/a.sh': '#!/bin/sh\necho 1\n',
    'task/src/b é.txt': '\uFEFFfirst\r\n10\r\n',
    'task/src/same.md': 'never changed',
  });
  const [task, home, out] = [join(top, 'task'), openHome({ home: scratch() }), scratch()];
  chmodSync(join(task, 'src/a.sh'), 0o755);
  const reply = `File: src/a.sh\n${edit('echo 1', 'echo 2')}\n${whole('src/b é.txt', 'first\n20')}${whole('src/c.txt', '300')}${whole('src/p/__init__.py', '')}`;
  const result = await improveHere(task, [reply], { samples: 1, repeats: 0 }, { home });
  expect([result.base.score, result.best.score, result.subfolder]).toEqual([11, 322, 'task']);
  expect(result.best.files['src/p/__init__.py']).toBe('\n');
  expect(JSON.stringify(result.best)).not.toContain('never changed');
  expect(describeImprovement(result, {})).toMatch(/src\/a.sh +\+1 -1\nsrc\/b é.txt +\+1 -1\nsrc\/c.txt +\+1, new/);

  const { files } = await exportProgram(home.store, await Run.open(home.store, 'a'), out);
  expect(files['changes.patch']).toContain('--directory=task');
  git(top, 'apply', '--directory=task', join(out, 'changes.patch'));
  expect(JSON.parse(execFileSync('sh', ['score.sh'], { cwd: task }).toString())).toEqual({ score: 322 });
  for (const { path } of result.changes) {
    const [exported, patched] = [join(out, 'files', path), join(task, path)];
    expect([readFileSync(exported), statSync(exported).mode & 0o100]).toEqual([
      readFileSync(patched),
      statSync(patched).mode & 0o100,
    ]);
  }
});

test('every step of a long line has its diff, gain and idea, as text', async () => {
  const newest = (files) => Math.max(0, ...Object.keys(files).map((path) => Number(/\d+/.exec(path))));
  const measure = async (files) => ({ ok: true, score: newest(files), metrics: {}, feedback: '' });
  vi.spyOn(Bench, 'open').mockResolvedValue({
    measure,
    learnEnds: async (_, work) => [await work(), []],
    measureWithout: async () => ({ ok: false }),
    close() {},
  });
  const home = openHome({ home: scratch() });
  const task = folderOf({ 'skerry.yaml': taskText('src'), 'src/a.txt': 'a' });
  let calls = 0;
  const script = () =>
    `Idea: Add ${++calls}: ${HOSTILE}\nCode:\n${whole(`src/${calls}.txt`, `${HOSTILE}\n`.repeat(30))}`;
  const options = {
    samples: 1,
    generations: 22,
    repeats: 0,
    lag: 0,
    population: 2,
    librarySize: 5,
    operators: ['positive-crossover'],
  };
  await improveHere(task, script, options, { home });
  const page = await pageOn(home.folder, 'a');
  const ancestry = wordsOf(page).split('change by change')[1];
  expect(ancestry.match(/gained 1 Add \d+: /g)).toHaveLength(22);
  expect(ancestry).toMatch(/Crossed with a parent from generation \d+.*steps? between.*src\/\d+.txt \+30, new/);
  expect(page).not.toMatch(/<script|<img/);
});
