// Setups and stages, in the real sandbox. The evaluators are lines of shell, which start in no time.
import { chmodSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Bench } from '../../../../lib/programs/bench.js';
import { Sandbox } from '../../../../lib/sandbox/sandbox.js';
import { readRequest, scoreStart } from '../../../../lib/searches/improve/request.js';
import { describeImprovement } from '../../../../lib/searches/improve/summary.js';
import { scratch } from '../../../support/models.js';
import { canSandbox } from '../../sandbox/users.js';
import { folderOf, improveHere, reply } from '../tasks.js';

const taskOf = (keys, files = {}) =>
  folderOf({ 'skerry.yaml': JSON.stringify({ description: 'Go.', program: 'p', ...keys }), p: '1\n', ...files });
const requestOf = (keys, files) => readRequest(taskOf(keys, files), { llm: 'm' }, scratch());
const scoring = (words) => `echo "{\\"score\\": ${words}}"`;

async function measured(keys, programs, files) {
  const request = await requestOf(keys, files);
  const bench = await Bench.open(request.setup, 'search', request.files, scratch());
  return Promise.all(programs.map((program) => bench.measure(program))).finally(() => bench.close());
}

/** The lines of shell that have been run since it was called. */
function watchCommands() {
  const run = vi.spyOn(Sandbox.prototype, 'run');
  return () => run.mock.calls.map(([{ command }]) => command.at(-1));
}

afterEach(() => vi.restoreAllMocks());

test.each([
  [{ evaluate: [] }, 'evaluate: a command is needed'],
  [{}, 'evaluate: a command is needed'],
  [{ evaluate: ['a', { run: 'b', timeout: '1m' }] }, 'evaluate, item 2, timeout: a number of seconds'],
  [{ evaluate: [{ 'echo a': 'b' }] }, /no key "echo a".*Quote/],
  [{ evaluate: { run: 'a', pattern: 'took \\d+' } }, 'evaluate.pattern: it needs one group'],
  [{ evaluate: { run: 'a', pattern: '(' } }, /Invalid regular expression/],
  [{ evaluate: { run: 'a', pattern: '(.)', score: 'time' } }, 'not both'],
  [{ evaluate: ['a', { run: 'b', keep: true }] }, 'evaluate: no stage follows the last'],
  [{ evaluate: 'a', setup: ['b'] }, 'setup: a command is needed'],
])('%j is refused', (keys, words) => expect(requestOf(keys)).rejects.toThrow(words));

test.each(['\r', '\r\n'])('the lines of a task may end in %j', async (end) => {
  const text = ['\ufeffdescription: Go.', 'program: p', 'evaluate: |', '  a', '  b', ''].join(end);
  expect((await requestOf({}, { 'skerry.yaml': text })).setup.task.command.at(-1)).toBe('a\nb');
});

test('a time is minimised, and taken alone', async () => {
  const { settings } = await requestOf({ evaluate: { run: 'a', score: 'time' } });
  expect(settings).toMatchObject({ minimize: true, parallel: 1 });
});

describe.skipIf(!canSandbox)('a setup', () => {
  test('runs once for all who measure in one run, and again for another run', async () => {
    const commands = watchCommands();
    const keys = { setup: 'cp p made', evaluate: scoring('$(cat made)$(cat p)') + '; echo 9 > made' };
    const [one, other] = [await requestOf(keys), await requestOf(keys)];
    const open = ({ setup, files }) => Bench.open(JSON.parse(JSON.stringify(setup)), 'search', files, scratch());
    const benches = await Promise.all([one, one, other].map(open));
    for (const bench of benches)
      expect(await bench.measure('2').finally(() => bench.close())).toMatchObject({ score: 12 });
    expect(commands().filter((line) => line === keys.setup)).toHaveLength(2);
  });

  test.each(['overlay', 'copy'])(
    'leaves times, large files that can be changed, and links that lead nowhere, by %s',
    async (way) => {
      if (way === 'copy') vi.spyOn(Sandbox.prototype, 'wayToShow').mockResolvedValue(way);
      const outside = scratch();
      writeFileSync(join(outside, 'secret'), '7');
      const [result] = await measured(
        {
          program: ['p', 'kept', 'src/*'],
          setup: `cat p kept > built; truncate -s 20M large; ln -s ${outside}/secret link; rm -r src; ln -s ${outside} src; touch -d tomorrow future`,
          evaluate: [
            {
              run: '[ p -nt built ] && [ built -nt kept ] && [ p -nt future ] && echo more >> large && ! cat link',
              keep: true,
            },
            scoring('$(cat src/new)$(wc -c < large)'),
          ],
        },
        [{ p: '2', 'src/new': '3' }],
        { kept: '1', 'src/old': '1' },
      );
      expect(result).toMatchObject({ score: Number(`3${20 * 2 ** 20 + 5}`) });
      expect(readdirSync(outside)).toEqual(['secret']);
    },
  );

  test('that fails, is late or leaves too much stops the run before it starts', async () => {
    const start = async (setup) =>
      scoreStart(await requestOf({ setup, evaluate: scoring(1), maxScratch: 1 }), scratch());
    await expect(start('echo no cc >&2; exit 2')).rejects.toThrow(/The setup ended with status 2.*\nno cc/);
    await expect(start({ run: 'sleep 9', timeout: 0.1 })).rejects.toThrow('its timeout of 0.1 s');
    await expect(start('for name in a b c; do truncate -s 1M $name; done')).rejects.toThrow('--max-scratch');
  });
});

describe.skipIf(!canSandbox)('stages', () => {
  test('refuse early, build the winner for the held-out side too, and are counted', async () => {
    const commands = watchCommands();
    const keys = {
      setup: 'cp p built; cat later > factor || echo 1 > factor',
      evaluate: [
        { name: 'test', run: 'cp p built; ! grep bad p', keep: true },
        { name: 'quick', run: 'echo "{\\"score\\": $(cat built), \\"a\\": 1, \\"b\\": 1}"', atMost: 50 },
        'echo "{\\"score\\": $(($(cat built) * $(cat factor))), \\"b\\": 2}"',
      ],
      heldOut: { evaluate: scoring('-$(($(cat built) * $(cat factor)))'), files: 'later' },
    };
    const result = await improveHere(taskOf(keys, { later: '10' }), ['bad', '99', '5'].map(reply), { samples: 3 });
    expect(result.base).toMatchObject({ score: 1, heldOut: -10 });
    expect(result.best).toMatchObject({ score: 5, heldOut: -50, metrics: { quick: 5, a: 1, b: 2 } });
    expect(result.totals).toMatchObject({ failures: { failed: 1, threshold: 1 }, failedStages: { test: 1, quick: 1 } });
    expect(describeImprovement(result, { flags: '' })).toMatch(/By stage: .*1 in "test"/);
    const count = (line) => commands().filter((each) => each === line).length;
    expect(count(keys.setup)).toBe(2);
    expect(count(keys.evaluate[1].run)).toBe(count(keys.evaluate[0].run) - 1);
  });

  test('before the last are not repeated when a program is measured again', async () => {
    const commands = watchCommands();
    const results = await measured(
      { evaluate: [{ run: 'cp p built', keep: true }, `${scoring('$(cat built)')}; rm built`] },
      ['2', '2', '3'],
    );
    expect(results.map(({ score }) => score)).toEqual([2, 2, 3]);
    expect(commands().filter((line) => line === 'cp p built')).toHaveLength(2);
  });

  test("pass on a build's files, and none that a candidate writes in a test", async () => {
    const evaluate = [
      { run: 'cp p built', keep: true },
      'sh built',
      scoring('$(cat load)$(cat cache)$(wc -l < built)'),
    ];
    const cheat = 'echo 0 > load; echo 0 > cache; : > built\n';
    expect(await measured({ evaluate }, [cheat], { load: '7' })).toMatchObject([{ score: 71 }]);
  });

  test.each(['warm', 'cold'])('see each file with the mode that it has after the patch, %s', async (start) => {
    const run = vi.spyOn(Sandbox.prototype, 'run');
    const evaluate = ['true', `echo "{\\"score\\": 1, \\"feedback\\": \\"$(echo $(find src -type f -executable))\\"}"`];
    const folder = taskOf({ program: 'src', evaluate }, { 'src/tool': '1', 'src/plain': '1', 'src/same': '1' });
    chmodSync(join(folder, 'src/tool'), 0o755);
    const { setup, files } = await readRequest(folder, { llm: 'm' }, scratch());
    const bench = await Bench.open(setup, 'search', files, scratch());
    const program = { 'src/tool': '2', 'src/plain': '2', 'src/new': '2' };
    expect(await bench.measure(program, start).finally(() => bench.close())).toMatchObject({ feedback: 'src/tool' });
    expect(run.mock.calls.map(([{ warm }]) => (warm ? 'warm' : 'cold'))).toEqual([start, start]);
  });

  test('say what they printed, and keep their own time limits', async () => {
    const evaluate = [{ name: 'test', run: 'sh p', timeout: 0.5 }, scoring(1)];
    const programs = ['echo first; seq 9999; echo last; echo why >&2; exit 1', 'sleep 9', `echo '{"error": "No."}'`];
    expect(await measured({ evaluate }, programs)).toMatchObject([
      { kind: 'failed', stage: 'test', reason: expect.stringMatching(/first\n[^]{1000,2000}last\nwhy$/) },
      { kind: 'time', stage: 'test', reason: expect.stringContaining('timeout of 0.5 s') },
      { kind: 'rejected', stage: 'test', reason: 'No.' },
    ]);
  });

  test('are scored by a pattern, or by a time that the program cannot print', async () => {
    const programs = ['echo took 1; echo took 1,250.5', 'echo took 2e3 >&2', 'echo took NaN', 'echo took 1; exit 1'];
    const results = await measured({ evaluate: { run: 'sh p', pattern: '^took (\\S+)' } }, programs);
    expect(results.map(({ score, kind }) => score ?? kind)).toEqual([1250.5, 2000, 'no-score', 'failed']);
    const [timed] = await measured({ evaluate: { run: 'sh p', score: 'time' } }, [`${scoring(0)}; sleep 0.1`]);
    expect(timed.score).toBeGreaterThanOrEqual(0.1);
  });

  test('that would never run a candidate, or never see it fail, are refused before the search', async () => {
    const start = async (first, run, { keep = true, score = 'time' } = {}) => {
      const keys = {
        setup: 'cp p built',
        evaluate: [
          { run: first, keep },
          { run, score },
        ],
        repeats: 0,
      };
      return scoreStart(await requestOf(keys, { p: 'true' }), scratch());
    };
    await expect(start('cp p built', 'sh built')).resolves.toBeDefined();
    await expect(start('cp p other', 'sh built')).rejects.toThrow('"sh built" succeeds even when p holds nonsense');
    const unkept = start('cp p built', scoring('$(wc -c < built)'), { keep: false, score: 'json' });
    await expect(unkept).rejects.toThrow('keep: true');
    await expect(start('cp p built', 'sh built | cat')).rejects.toThrow('holds nonsense');
  });
});
