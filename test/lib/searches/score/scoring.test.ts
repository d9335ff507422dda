import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scoreModel } from '../../../../lib/searches/score/scoring.js';
import { openHome } from '../../../../lib/home.js';
import { exportRun, resume, runs, status } from '../../../../index.js';
import { file, scratch, tinyWith } from '../../../support/models.js';
import { completion, refusal, scriptedServer } from '../../chat/scripted.js';

const task = file(
  't.jsonl',
  ['a', 'b', 'c', 'd'].map((prompt) => ({ prompt, answer: prompt.toUpperCase() })),
);
const score = (home, tasks, options) => scoreModel(openHome({ home }), tasks, options, {});

test('a hosted model is scored, and after a failure only the missing replies are bought', async () => {
  const { baseUrl, calls } = await scriptedServer(({ messages: [{ content }] }, index) =>
    index === 2 ? refusal(401, 'wrong key') : completion(content === 'b' ? 'no' : ` ${content.toUpperCase()}\n`),
  );
  const [home, options] = [scratch(), { llm: 'm', baseUrl, concurrency: 1 }];
  await expect(score(home, [task], options)).rejects.toMatchObject({ name: 'PermanentError' });
  const { mean, items } = await score(home, [task], options);
  expect({ mean, item: items[1] }).toMatchObject({ mean: 0.75, item: { id: 't.jsonl:2', output: 'no', score: 0 } });
  const asked = calls.map(({ body }) => body.messages[0].content);
  expect(asked.toSorted()).toEqual([...'abcd', asked[2]].sort());

  await score(home, [task], options);
  expect(calls).toHaveLength(9);
});

test('a score is saved as a run that is listed and shown with no further call, and a taken name costs nothing', async () => {
  const { baseUrl, calls } = await scriptedServer(() => completion('A'));
  const [home, options] = [scratch(), { llm: 'm', baseUrl, name: 'mine' }];
  const result = await score(home, [task], options);
  expect(result).toMatchObject({ run: 'mine', model: 'm', mean: 0.25 });
  expect(await status('mine', { home })).toEqual(result);
  expect(await resume('mine', { home })).toEqual(result);
  expect((await runs({ home })).runs).toMatchObject([{ run: 'mine', kind: 'score', status: 'completed' }]);
  await expect(resume('mine', { home, generations: 3 })).rejects.toThrow('saved score');
  await expect(exportRun('mine', { home, out: scratch() })).rejects.toThrow('no files to export');
  await expect(score(home, [task], options)).rejects.toThrow('There is a run "mine" already');
  expect(calls).toHaveLength(4);
});

test('replies whose score could not be saved are not bought again', async () => {
  const { baseUrl, calls } = await scriptedServer(() => completion('A'));
  const home = scratch();
  mkdirSync(join(home, 'store'));
  writeFileSync(join(home, 'store/runs'), 'in the way');
  await expect(score(home, [task], { llm: 'm', baseUrl })).rejects.toThrow('runs');
  rmSync(join(home, 'store/runs'));
  expect(await score(home, [task], { llm: 'm', baseUrl })).toMatchObject({ run: 'score-t-1', mean: 0.25 });
  expect(calls).toHaveLength(4);
});

test('an ARC task is scored on its test pairs, beside exact match and copying', async () => {
  const arc = { train: [{ input: [[1]], output: [[2, 2]] }], test: [{ input: [[3]], output: [[4, 2]] }] };
  const { baseUrl } = await scriptedServer(() => completion('It is:\n4 5'));
  expect(await score(scratch(), [file('t.json', JSON.stringify(arc))], { llm: 'm', baseUrl })).toMatchObject({
    mean: 1 - 1 / 7,
    exact: 0,
    copies: { input: 1 - 3 / 7, demonstration: 1 - 1 / 7 },
  });
});

test('a checkpoint cannot name a command as its score', async () => {
  const model = tinyWith('llama', (config) => config);
  writeFileSync(join(model, 'skerry.json'), JSON.stringify({ score: 'echo 1' }));
  await expect(score(scratch(), [task], { model })).rejects.toThrow('cannot be "echo 1"');
});

test('exactly one model must be named', async () => {
  await expect(score(scratch(), [task], { model: 'a', llm: 'b' })).rejects.toThrow('one of --model, --run and --llm');
});
