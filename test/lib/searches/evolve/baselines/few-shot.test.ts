import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { Random } from '../../../../../lib/random.js';
import { answerShots, withShots } from '../../../../../lib/searches/evolve/baselines/shots.js';
import { describeFewShot, shortOfFewShot } from '../../../../../lib/searches/evolve/claims.js';
import { againstFewShot } from '../../../../../lib/searches/evolve/outcome.js';
import { describeEvolution } from '../../../../../lib/searches/evolve/summary.js';
import { EroSearch } from '../../../../../lib/searches/evolve/work/search.js';
import { scoreModel } from '../../../../../lib/searches/score/scoring.js';
import { readList } from '../../../../../lib/store/list.js';
import { easyTask } from '../../../../support/cli.js';
import { file, tiny, tinyWith, user } from '../../../../support/models.js';
import { evolveHere } from '../../../../support/search.js';
import { arcTask } from '../../../report/runs.js';

const codes = '[...reply].reduce((sum, c) => sum + (c.charCodeAt(0) % 97), 0)';
const module = (body) => file('score.mjs', `export default (reply, { prompt }) => ${body};`);
const tests = (count) => Array.from({ length: count }, (_, item) => ({ prompt: `test ${item}?`, answer: 'k' }));
const quick = { generations: 1, population: 4, maxTokens: 4 };
const shotsOf = async ({ home, run, result }) => {
  const train = await readList(home.store, run.plan.examples.train);
  return result.comparison.heldOut.fewShot.shots.map((id) => train.find((example) => example.id === id));
};

test('the shots cover every label, however rare', () => {
  const train = [...'aaaaaaaaaaaaaaaaaaaabbbbbcdef'].map((answer, id) => ({ id, answer }));
  const shown = answerShots(train, new Random(1)).map(({ reply }) => reply);
  expect(shown.sort().join('')).toBe('abcdef');
  expect(answerShots(train.slice(0, 25), new Random(1)).filter(({ reply }) => reply === 'b')).toHaveLength(2);
});

test('shots follow the system prompt as whole turns, and keep a system prompt of their own', () => {
  const asked = (system, content) => ({ messages: [{ role: 'system', content: system }, ...user(content)] });
  const shots = [
    { example: { ...asked('Add.', '1, 2'), opening: 'It is ' }, reply: '3' },
    { example: asked('Halve.', '8'), reply: '4' },
  ];
  const contents = (isChat) => withShots(asked('Add.', '2, 5'), shots, isChat).messages.map(({ content }) => content);
  expect(contents(true)).toEqual(['Add.', '1, 2', 'It is 3', 'Halve.\n\n8', '4', '2, 5']);
  expect(contents(false)).toEqual(['Add.', '1, 2 It is 3', 'Halve.\n\n8 4', '2, 5']);
});

test('the few-shot score is what `score` gives the base on those conversations', async () => {
  // A score that likes the answers best, and tells any other replies apart.
  const score = module(`reply === 'k' ? 1000 : ${codes}`);
  const evolved = await evolveHere(file('t.jsonl', easyTask()), { ...quick, score, test: [file('h.jsonl', tests(6))] });
  const turns = (await shotsOf(evolved)).flatMap(({ messages }) => [...messages, { role: 'assistant', content: 'k' }]);
  expect(turns).toHaveLength(8);
  const chats = file(
    'c.jsonl',
    tests(6).map(({ prompt }) => ({ messages: [...turns, ...user(prompt)] })),
  );
  const { mean } = await scoreModel(evolved.home, [chats], { model: tiny(), score, maxTokens: 4 }, {});
  expect(evolved.result.baselines.fewShot).toBeCloseTo(mean, 9);
  expect(mean).not.toBe(evolved.result.base.heldOut);
});

test.each(['sampled', 'guided', 'low-rank'])(
  'without answers, the shots under %s noise are the best replies that the run saw',
  async (noise) => {
    const task = file(
      't.jsonl',
      easyTask().map(({ prompt }) => ({ prompt })),
    );
    const evolved = await evolveHere(task, {
      ...quick,
      noise,
      batch: 30,
      score: module('Number(prompt.match(/\\d+/))'),
    });
    const number = ({ record }) => Number(record.prompt.match(/\d+/));
    const train = await readList(evolved.home.store, evolved.run.plan.examples.train);
    const highest = train.map(number).sort((a, b) => b - a);
    expect((await shotsOf(evolved)).map(number)).toEqual(highest.slice(0, 4));
    expect(describeEvolution(evolved.result, evolved.home.store)).toMatch(
      /does not beat a few-shot prompt[^]*the 4 best-scoring replies that the run saw/,
    );
  },
);

test('a few-shot prompt is compared on its own part of the examples, by a paired interval', () => {
  const examples = Array.from({ length: 80 }, (_, index) => ({ messages: user(`${index}`) }));
  const best = examples.map((_, index) => ({ score: index % 2 }));
  const part = [...examples.keys()].filter((index) => index % 2);
  const against = (right) => {
    const replies = part.map((_, index) => ({ score: Number(index < right) }));
    return { items: 80, fewShot: againstFewShot(examples, best, { source: 'answers', shots: ['a'], part, replies }) };
  };
  expect(against(20).fewShot).toMatchObject({ items: 40, score: 0.5, best: 1, verdict: 'gain' });
  expect(describeFewShot(against(20))).toContain('on 40 of the 80 held-out examples');
  expect(shortOfFewShot(against(20))).toBeUndefined();
  expect(shortOfFewShot(against(38))).toMatch(/^Chance could explain/);
  expect(shortOfFewShot(against(40))).toMatch(/^The model does not beat/);
});

test('a short context window gets fewer shots, and ARC gets none', async () => {
  const model = tinyWith('llama', (config) => ({ ...config, max_position_embeddings: 60 }));
  const { result } = await evolveHere(file('t.jsonl', easyTask()), { ...quick, model });
  expect([1, 2, 3]).toContain(result.comparison.heldOut.fewShot.shots.length);
  const arc = (await evolveHere(arcTask('swap', 4), quick)).result;
  expect(arc).toMatchObject({ baselines: { commonest: null, fewShot: null }, drift: { prompts: 16 } });
});

test('a finish that is done again asks the model nothing', async () => {
  const test = [file('h.jsonl', tests(50))];
  const { home, run, result } = await evolveHere(file('t.jsonl', easyTask()), { population: 64, generations: 2, test });
  expect(result.comparison.heldOut).toMatchObject({ items: 50, fewShot: { items: 32 } });
  const finished = result.generations.length;
  const path = join(home.folder, `store/runs/r/outcomes/00000${finished}/result.jsonl`);
  const before = readFileSync(path, 'utf8');
  rmSync(path);
  const search = await EroSearch.open(home, run);
  const moves = vi.spyOn(search.evaluator.mean, 'at');
  await search.finish(finished);
  expect([search.evaluator.engine.counts.tokens, moves.mock.calls]).toEqual([0, []]);
  expect(readFileSync(path, 'utf8')).toBe(before);
  search.evaluator.close();
});
