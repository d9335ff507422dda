import { expect, onTestFinished, test } from 'vitest';
import { scoreIdOf } from '../../../../lib/tasks/scores/score-id.js';
import { chooseScore, Judge, scoreName } from '../../../../lib/tasks/scores/scores.js';
import { termMeans, weightedSum } from '../../../../lib/tasks/scores/weighted-sum.js';
import { file } from '../../../support/models.js';

const example = { id: 'e', messages: [{ role: 'user', content: 'p' }], answer: 'ab', record: { prompt: 'p' } };
const choose = (score, scoreWeight = undefined) => chooseScore({ score, scoreWeight, scoreTimeout: 3 }, [example]);
const terms = [
  { name: 'a', weight: 2 },
  { name: 'b', weight: -0.5 },
];

test('a term with no score adds nothing, a sum of none has no score, and a failure is never hidden', () => {
  const sums = [
    [{ score: 1 }, { score: 3 }],
    [{ score: null }, { score: 1 }],
    [{ score: null }, { score: null }],
    [{ score: 4 }, { score: null, error: 'it threw' }],
  ].map((verdicts) => weightedSum(terms, verdicts));
  expect(sums.map(({ score, error }) => error ?? score)).toEqual([0.5, -0.5, null, 'b: it threw']);
  expect(termMeans(sums)).toEqual({ a: 2.5, b: 4 / 3 });
});

test('every kind of score can be in one sum, and each is given by name', async () => {
  const module = file('m.mjs', 'export default (reply) => reply.length;');
  const python = file('r.py', 'def f(completions): return [None if c == "ab" else 1 for c in completions]');
  const command = `"${process.execPath}" -e "process.stdin.on('data', () => console.log(3))"`;
  const judge = new Judge(await choose(['exact', module, python, command], [1000, 100, 10, 1]));
  onTestFinished(() => judge.close());
  const replies = ['ab', 'c'].map((text) => ({ text, cutOff: false }));
  expect(await judge.judge([example, example], replies)).toMatchObject([
    { score: 1203, scores: { exact: 1, [module]: 2, [python]: null, [command]: 3 } },
    { score: 113, scores: { exact: 0, [module]: 1, [python]: 1, [command]: 3 } },
  ]);
});

test('a sum is known by its terms and weights in any order, and a list of one is that score', async () => {
  const specs = await Promise.all([
    choose(['exact', 'levenshtein'], [1, -0.5]),
    choose(['levenshtein', 'exact'], [-0.5, 1]),
    choose(['exact', 'levenshtein']),
    choose(['exact']),
  ]);
  const [id, reordered, reweighted, single] = await Promise.all(specs.map(scoreIdOf));
  expect([reordered === id, reweighted === id, single]).toEqual([true, false, 'exact']);
  expect(scoreName(specs[0])).toBe('exact − 0.5 × levenshtein');
});

test.each([
  [['exact', 'levenshtein'], [1], 'one weight for each --score'],
  [['exact', 'exact'], undefined, 'given twice'],
  [['exact'], [0], 'Every --score-weight is 0'],
])('%j with the weights %j is refused', async (score, weights, message) => {
  await expect(choose(score, weights)).rejects.toThrow(message);
});
