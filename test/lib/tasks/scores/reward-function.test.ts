import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { toExample } from '../../../../lib/tasks/layouts.js';
import { scoreIdOf } from '../../../../lib/tasks/scores/score-id.js';
import { chooseScore, Judge } from '../../../../lib/tasks/scores/scores.js';
import { file } from '../../../support/models.js';

const examplesOf = (...records) =>
  records.map((record, index) => toExample(record, { id: `t.jsonl:${index + 1}`, place: 't' }, {}, new Set()));
const plain = examplesOf({ prompt: 'p', size: 2 }, { prompt: 'q', size: 3, note: 'n' });
const reply = (text) => ({ text, cutOff: false, tokens: [text.length, 0] });
const choose = (score, examples = plain, more = {}) => chooseScore({ score, scoreTimeout: 1, ...more }, examples);

/** `members` holds each member's replies to the examples. */
async function verdicts(score, members, examples = plain, progress = undefined) {
  const judge = new Judge(await choose(score, examples));
  onTestFinished(() => judge.close());
  const replies = members.map((texts) => texts.map(reply));
  const judged = await judge.judgeAll(examples, replies, progress);
  return judged.map((row) => row.map(({ score, error }) => error ?? score));
}

/** A function that writes down its last call. */
function spy() {
  const path = file(
    'spy.py',
    `import json
def spy(completions, trainer_state, log_metric, log_extra, **rest):
    log_metric("a", 1), log_extra("b", completions)
    json.dump({**rest, "completions": completions, "step": trainer_state.global_step}, open(__file__ + ".json", "w"))
    return list(range(len(completions)))`,
  );
  return { path, lastCall: () => JSON.parse(readFileSync(`${path}.json`, 'utf8')) };
}

test("all members' replies come in one call, grouped by prompt, with every column", async () => {
  const { path, lastCall } = spy();
  const members = [
    ['a', 'bb'],
    ['ccc', ''],
  ];
  expect(await verdicts(path, members, plain, { step: 3, steps: 9 })).toEqual([
    [0, 2],
    [1, 3],
  ]);
  expect(lastCall()).toEqual({
    prompts: ['p', 'p', 'q', 'q'],
    completions: ['a', 'ccc', 'bb', ''],
    completion_ids: [1, 3, 2, 0].map((id) => [id, 0]),
    size: [2, 2, 3, 3],
    note: [null, null, 'n', 'n'],
    step: 3,
  });
});

test('conversational prompts get conversational completions', async () => {
  const { path, lastCall } = spy();
  const prompt = [{ role: 'user', content: 'p' }];
  await verdicts(path, [['a']], examplesOf({ prompt }));
  expect(lastCall()).toMatchObject({ prompts: [prompt], completions: [[{ role: 'assistant', content: 'a' }]] });
});

test("a table's columns have the types that `datasets` gives them", async () => {
  const { path, lastCall } = spy();
  const rows = examplesOf(
    { prompt: 'p', count: '7', share: '1', label: '3', isHard: 'TRUE' },
    { prompt: 'q', count: '', share: '.5', label: 'x', isHard: 'false' },
  );
  await verdicts(
    path,
    [['', '']],
    rows.map((row) => ({ ...row, id: 't.csv:2' })),
  );
  expect(lastCall()).toMatchObject({ count: [7, null], share: [1, 0.5], label: ['3', 'x'], isHard: [true, false] });
});

test.each([
  ['some keywords', 'def f(completions): return [len(c) for c in completions]'],
  ['only token ids', 'def f(completion_ids): return (ids[0] for ids in completion_ids)'],
  ['conversations only', 'def f(completions, **kw): return [len(c[0]["content"]) for c in completions]'],
  ['async', 'import asyncio\nasync def f(completions):\n  await asyncio.sleep(0)\n  return map(len, completions)'],
  ['an object', 'class R:\n  async def __call__(self, completions): return map(len, completions)\nr = R()'],
  ['a partial', 'import functools\nf = functools.partial(lambda g, completions: map(g, completions), len)'],
  ['an array', 'import array\ndef f(completions): return array.array("f", map(len, completions))'],
  ['prints', 'import os\nprint(7)\ndef f(completions):\n  os.system("echo 9")\n  return map(len, completions)'],
  ['a neighbour', 'from neighbour import size\ndef f(completions): return map(size, completions)'],
])('a reward works unchanged: %s', async (_, source) => {
  const path = file('r.py', source);
  writeFileSync(join(dirname(path), 'neighbour.py'), 'size = len');
  expect(await verdicts(path, [['a', 'bb']])).toEqual([[1, 2]]);
});

test('only the replies on which a reward throws, hangs or ends fail, and None and NaN are no score', async () => {
  const path = file(
    'r.py',
    `import os, time
acts = {"throw": lambda: 1 / 0, "hang": lambda: time.sleep(99), "exit": lambda: os._exit(3),
        "none": lambda: None, "nan": lambda: float("nan"), "inf": lambda: float("inf")}
def f(completions): return [acts.get(c, lambda: 1)() for c in completions]`,
  );
  const members = [
    ['throw', 'none'],
    ['a', 'hang'],
    ['exit', 'nan'],
    ['inf', 'b'],
  ];
  const [thrown, hung, ended, infinite] = [/r\.py, line 2: ZeroDivisionError/, /no answer/, /status 3/, /gave inf/].map(
    (pattern) => expect.stringMatching(pattern),
  );
  expect(await verdicts(path, members)).toEqual([
    [thrown, null],
    [1, hung],
    [ended, null],
    [infinite, 1],
  ]);
});

test.each([
  ['def f(completions):\n  return [c.size for c in completions]', /r\.py, line 2: AttributeError/],
  ['def f(completions, note):\n  return [len(n) for n in note]', /r\.py, line 2: TypeError/],
  ['\ndef f(completions): return [1]', /r\.py, line 2: f returned a list of 1 for 4 completions/],
  ['def f(completions): return 1.0', /line 1: f returned 1\.0\. Return a list/],
  ['def f(completions): return ["1" for c in completions]', /f gave '1', which is no finite number/],
  ['def f(completions, solution): pass', /line 1: f needs the column "solution"\. .* are: size, note/],
  ['def f(completions, **kw): return kw["solution"]', /line 1: KeyError: 'solution'\. .* are: size, note/],
  ['\nimport absent_package', /line 2: ModuleNotFoundError.* Install it for .*python/],
  ['\ndef f(:', /r\.py, line 2: SyntaxError/],
  ['def a(completions): pass\ndef b(completions): pass\ndef c(text): pass', /functions are: a, b\. Name each/],
  ['def f(text): pass', /no function that takes completions/],
])('a faulty reward is refused with its place: %j', async (source, message) => {
  await expect(choose(file('r.py', source))).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(message),
  });
});

test('a function is chosen by name, and is another score than its neighbour', async () => {
  const path = file('r.py', 'reward = lambda completions: [1] * len(completions)\nb = lambda size: size');
  expect(await verdicts(`${path}:b`, [['', '']])).toEqual([[2, 3]]);
  const [found, named, other] = await Promise.all(
    ['', ':reward', ':b'].map(async (name) => scoreIdOf(await choose(path + name))),
  );
  expect([found === named, found === other]).toEqual([true, false]);
  await expect(choose(`${path}:c`)).rejects.toThrow('has no function c. Its reward functions are: reward.');
});

test('a reward that reads token ids is refused for a hosted model, and one that only names them is not', async () => {
  const source = 'a = lambda completion_ids: map(len, completion_ids)\nb = lambda completion_ids, size: size';
  const path = file('r.py', source);
  await expect(choose(`${path}:a`, plain, { llm: 'm' })).rejects.toThrow('not known for a hosted model');
  expect(await choose(`${path}:b`, plain, { llm: 'm' })).toMatchObject({ name: 'b' });
});

test.skipIf(process.platform === 'win32')('an executable script that answers lines is a command', async () => {
  const path = file('r.py', '#!/usr/bin/env python3\nimport sys\nfor line in sys.stdin: print(5)');
  chmodSync(path, 0o755);
  expect(await verdicts(path, [['', '']])).toEqual([[5, 5]]);
});
