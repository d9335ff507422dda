import { expect, test } from 'vitest';
import { readList } from '../../../lib/store/list.js';
import { openHome } from '../../../lib/home.js';
import { scoreModel } from '../../../lib/searches/score/scoring.js';
import { rightReply } from '../../../lib/tasks/answers.js';
import { extracted } from '../../../lib/tasks/extract.js';
import { countsOf, Judge } from '../../../lib/tasks/scores/scores.js';
import { file, scratch } from '../../support/models.js';
import { evolveHere, plan } from '../../support/search.js';
import { read } from './samples.js';

const BOXED = String.raw`\\boxed{(.*?)}`;
const sums = (answer) => [...'123456'].map((n) => ({ q: `${n}+0?`, a: answer(n) }));
const columns = { promptColumn: 'q', answerColumn: 'a' };

async function judged(answer, extract, texts) {
  const { examples } = await read('t.jsonl', [{ prompt: 'p', answer }], { extract, score: 'exact' });
  const replies = texts.map((text) => ({ text, cutOff: false }));
  return new Judge({ kind: 'exact' }).judge(Array(texts.length).fill(examples[0]), replies);
}

test.each([
  [BOXED, String.raw`\boxed{1} or \boxed{ 2 }`, '2'],
  [String.raw`\d*`, '1, then 23.', '23'],
  [String.raw`(?i)answer: (?P<it>\w+)|= (\d)`, 'ANSWER: b, so = 4', '4'],
  ['(?s)<a>(.*)</a>', '<a>\nx\n</a>', 'x'],
  [String.raw`(?<=is )\w+`, 'it is c', 'c'],
  ['(a+)+$', `${'a'.repeat(5000)}b`, undefined],
])('the pattern %s takes its last match', (pattern, text, answer) => {
  expect(extracted(pattern, text)).toBe(answer);
});

test('a reply that the pattern does not match has no answer, and thinking is not searched', async () => {
  const items = await judged('1200', BOXED, ['So \\boxed{1,200}.', '1200', '<think>\\boxed{1200}</think>No idea.']);
  expect(items).toMatchObject([{ score: 1, extracted: '1200' }, ...Array(2).fill({ score: 0, noAnswer: 'unmatched' })]);
  expect(countsOf(items).unmatched).toBe(2);
});

test.each([
  ['3.5', '7.5'],
  ['B12', 'A12'],
  ['It falls by 3.\n#### -3', '3'],
])('a pattern never cuts the answer %j down to a wrong one', async (answer, wrong) => {
  expect(await judged(answer, String.raw`\d+`, [wrong])).toMatchObject([{ score: 0 }]);
});

test('a worked answer is taught whole, and compared by what the pattern takes from it', async () => {
  const home = openHome({ home: scratch() });
  const task = file(
    't.jsonl',
    sums((n) => `Add 0: \\boxed{${n}}.`),
  );
  const { fitness, examples } = await plan(task, { ...columns, extract: BOXED }, home);
  const [question] = await readList(home.store, examples.train);
  expect([fitness, rightReply(question)]).toEqual(['log-probability', `Add 0: \\boxed{${question.answer}}.`]);
  expect(question.answer).toBe(question.record.q[0]);
});

test.each([
  ['(', String, /--extract \( is not a valid pattern/],
  [BOXED, (n) => `Add.\n#### ${n}`, /none of the 6 worked answers.*#### 1.*--score exact/],
  [BOXED, String, /does not match 4 of the 4 training answers.*--score exact/],
])('the pattern %s is refused before the search, where it cannot work', async (extract, answer, message) => {
  await expect(plan(file('t.jsonl', sums(answer)), { ...columns, extract })).rejects.toThrow(message);
});

test('a search on a pattern that matches no reply of the base ends before its first generation', async () => {
  const options = { ...columns, extract: BOXED, score: 'exact', maxTokens: 3 };
  await expect(evolveHere(file('t.jsonl', sums(String)), options)).rejects.toThrow(/matches none of the base model's/);
});

test("a run's columns and pattern hold for its commonest answer and for `score --run`", async () => {
  const task = file(
    't.jsonl',
    sums(() => 'So \\boxed{7}'),
  );
  const { home, result } = await evolveHere(task, { ...columns, extract: BOXED, generations: 1, population: 2 });
  expect(result.baselines.commonest).toBe(1);
  expect(await scoreModel(home, [task], { run: 'r' }, {})).toMatchObject({ replies: 6, unmatched: 6 });
});
