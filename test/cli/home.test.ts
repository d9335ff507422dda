import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, openSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { discover, runs } from '../../index.js';
import { compiledFile } from '../../lib/process/compiled.js';
import { formatNumber } from '../../lib/equations/syntax/notation.js';
import { shellWord } from '../../lib/settings.js';
import { skerry } from '../support/cli.js';
import { file, scratch } from '../support/models.js';

const rows = Array.from({ length: 40 }, (_, x) => `${x},${3 * x + 5 * Math.sin(x * x) + (x % 13 ? 0 : 60)}`);
const table = file('line.csv', `x,y\n${rows.join('\n')}`);
const isOpen = (path) => (statSync(path).mode & 0o077) !== 0;

test('a new home is private, its list gives the pick, and every hint names it', async () => {
  const home = join(scratch(), "it's here");
  const { best } = await discover(table, { home, name: 'r', generations: 1, maxComplexity: 20 });
  const made = readdirSync(home, { recursive: true }).filter((path) => !/lock/.test(path));
  expect(['', 'locks', ...made].filter((path) => isOpen(join(home, path)))).toEqual([]);
  expect((await runs({ home })).runs[0].best).toBe(
    `training NMSE ${formatNumber(best.train.nmse, 3)} at size ${best.complexity}`,
  );

  const place = ` --home ${shellWord(home)}`;
  const hints = (await skerry('status', 'r', '--home', home)).stdout.match(/skerry .*/g);
  expect(hints.map((hint) => hint.endsWith(place))).toEqual([true, true, true]);
  await expect(discover(table, { home, name: 'r' })).rejects.toThrow(`"skerry resume r${place}"`);
  writeFileSync(join(home, 'store/runs/r/generations/000000/summary.jsonl'), 'torn');
  expect((await runs({ home })).unreadable[0].reason).toContain(`--generations 0${place}"`);
});

test('an existing home is closed, but not a folder that holds the user’s other files', async () => {
  const [own, mixed] = [scratch(), scratch()];
  mkdirSync(join(mixed, 'notes'));
  for (const home of [own, mixed]) {
    mkdirSync(join(home, 'store/runs'), { recursive: true });
    for (const name of ['', ...readdirSync(home)]) chmodSync(join(home, name), 0o755);
    await runs({ home });
    expect(isOpen(join(home, 'store'))).toBe(false);
  }
  expect([own, mixed, join(mixed, 'notes')].map(isOpen)).toEqual([false, true, true]);
});

test('a home that cannot be written is refused before the input is read', async () => {
  await expect(discover('absent.csv', { home: join(table, 'home') })).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(/The home .* cannot be written.*--home/),
  });
});

test.skipIf(!existsSync('/dev/full')).each([[['runs']], [['runs', '--json']], [['--help']]])(
  'output that cannot be written fails %j',
  (args) => {
    const ended = spawnSync(process.execPath, [compiledFile('cli/main.js'), ...args], {
      cwd: scratch(),
      stdio: ['ignore', openSync('/dev/full', 'w'), 'pipe'],
      encoding: 'utf8',
    });
    expect(ended).toMatchObject({ status: 1, stderr: expect.stringContaining('The output was not written') });
  },
);
