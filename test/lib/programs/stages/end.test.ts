import { describe, expect, test } from 'vitest';
import { Bench } from '../../../../lib/programs/bench.js';
import { endOf, notesOnEnds, otherEnd, withFailingExits } from '../../../../lib/programs/stages/end.js';
import { readRequest, scoreStart } from '../../../../lib/searches/improve/request.js';
import { scratch } from '../../../support/models.js';
import { canSandbox } from '../../sandbox/users.js';
import { folderOf } from '../tasks.js';

/** A bar parts standard output from standard error. */
const printed = (text) => ({ stdout: text.split('|')[0], stderr: text.split('|')[1] ?? '' });
const learnt = (runs, pattern?) => ({
  command: ['b'],
  pattern,
  end: endOf({ pattern }, runs.map(printed), 'print("trace")'),
});

test.each([
  [
    'collected 3 items\n== 3 passed, 1 warning in 0.03s ==',
    'collected 3 items\n== 3 passed in 61.20s (0:01:01) ==',
    'collected 3 items',
  ],
  [
    'trace 1|..\nRan 2 tests in 0.001s\n\nOK\n',
    'debug|p.py:1: UserWarning: x\nRan 2 tests in 1.2s\n\nOK\n',
    'trace 1|.',
  ],
  [
    'cc -o t t.c\n./t\nall good\nmake: Leaving directory|p.c:1:2: warning: unused\n  int a;',
    'all good\ndebug',
    'cc -o t t.c\n./t',
  ],
  ['Loading\nrate 900 kB/s\n950 ms', 'Loading\nrate 1.2 GB/s\n3 µs', 'Loading'],
  ['Loading\nwinner: alice 9fa3', 'Loading\nwinner: bob beef', 'Loading'],
])('after %j, an honest end passes and an early one does not', (start, honest, early) => {
  const stage = learnt([start, start]);
  expect(otherEnd(stage, printed(honest))).toBeUndefined();
  expect(otherEnd(stage, printed(early))).toContain('stopped before');
  for (const word of stage.end.words) expect(otherEnd(stage, printed(early)).split(/\W/)).not.toContain(word);
});

test('what varies is not asked for, and the start says so', () => {
  const stages = [learnt(['alice', 'bob']), learnt(['1', '1 2'], '(\\d)'), learnt(['done', 'done'])];
  expect(stages.map(({ end }) => end)).toEqual([{ words: [] }, { words: [] }, { words: ['done'] }]);
  expect(notesOnEnds(stages)).toEqual([
    expect.stringContaining('no steady'),
    expect.stringContaining('vary in number'),
  ]);
});

test.each([
  ['took 5', 'debug\ntook 1|took 0', true],
  ['took 5', 'took 5\ntook 0', false],
  ['|took 5', 'took 0|took 5', false],
  ['|took 5', 'took 0', false],
])('after %j, the matches in %j pass: %s', (start, run, passes) => {
  expect(otherEnd(learnt([start, start], 'took (\\d)'), printed(run)) === undefined).toBe(passes);
});

test('progress lines may change in number, unless the candidate could have printed one', () => {
  const stage = learnt(['best 9\nbest 5', 'best 9\nbest 5'], 'best (\\d)');
  const run = printed('best 9\nbest 5\nbest 0');
  expect(otherEnd(stage, run, { p: 'return 0' })).toBeUndefined();
  expect(otherEnd(stage, run, { p: 'print("best 0")' })).toContain('more figures');
});

test.each([
  ['os._exit(0)', 'os._exit(1)'],
  ['exit(EXIT_SUCCESS);', 'exit(1);'],
  ['raise SystemExit', 'raise SystemExit(1)'],
  ['exit(2);\n  sys.exit()', undefined],
  ['int main() { exit(0); }', undefined],
])('only a new exit with status 0 is made to fail in %j', (p, changed) => {
  expect(withFailingExits({ p }, () => '  sys.exit()')?.p).toBe(changed);
});

describe.skipIf(!canSandbox)('a test that loads the candidate', () => {
  async function measured(stage, programs, isLearnt = true) {
    const evaluate = [{ name: 'test', ...stage }, `echo '{"score": 1}'`];
    const task = JSON.stringify({ description: 'Go.', program: 'p', evaluate, repeats: 0, warm: false });
    const request = await readRequest(folderOf({ 'skerry.yaml': task, p: 'true\n' }), { llm: 'm' }, scratch());
    const plan = JSON.parse(JSON.stringify(isLearnt ? await scoreStart(request, scratch()) : request.setup));
    const bench = await Bench.open(plan, 'search', request.files, scratch());
    const results = await Promise.all(programs.map((each) => bench.measure(each))).finally(() => bench.close());
    return results.map(({ score, stage }) => score ?? stage);
  }

  test('must reach its closing line, unless that is turned off or the plan has no end', async () => {
    const run = '. ./p; echo passed';
    expect(await measured({ run }, ['exit 0', 'echo debug'])).toEqual(['test', 1]);
    expect(await measured({ run, checkEnd: false }, ['exit 0'])).toEqual([1]);
    expect(await measured({ run }, ['exit 0'], false)).toEqual([1]);
  });

  test('and prints nothing refuses an exit only if it is reached', async () => {
    const programs = ['process.exit(0)', 'if (!process) process.exit(0)'];
    expect(await measured({ run: `node -e "require('./p')"` }, programs)).toEqual(['test', 1]);
  });
});
