import { expect, test } from 'vitest';
import { extendRun, plateauOf } from '../../../../lib/searches/evolve/ending.js';
import { easyTask } from '../../../support/cli.js';
import { file } from '../../../support/models.js';
import { evolveHere } from '../../../support/search.js';

const champions = (scores, closeness = []) =>
  scores.map((score, index) => ({
    kind: score === scores[0] && !closeness[index] ? 'base' : 'mean',
    standing: { failed: 0, score, closeness: closeness[index] ?? 0 },
  }));

test.each([
  [[0.1, 0.5, 0.5], false],
  [[0.1, 0.5, 0.5, 0.5], true],
  [[0.1, 0.5, 0.5, 0.6], false],
  [[-900, -100, -99, -98], true],
  [[0.001, 0.002, 0.003, 0.004], false],
  [[0.1, 0.1, 0.1, 0.1], false],
  [[0.1, 0.1, 0.1, 0.1, 0.1], true],
])('the scores %j are a plateau: %s', (scores, isPlateau) => {
  expect(plateauOf('log-probability', champions(scores)) !== undefined).toBe(isPlateau);
});

test('a run goes on while its wrong answers come closer', () => {
  expect(plateauOf('log-probability', champions([0, 0, 0, 0, 0], [0, 0.1, 0.2, 0.3, 0.4]))).toBeUndefined();
});

test('only a run with no number of generations ends on a plateau, and a new total takes it further', async () => {
  const task = file('easy.jsonl', easyTask());
  const options = { population: 4, validateEvery: 1, stopAt: 99, readout: false };
  const { run, result } = await evolveHere(task, { ...options, generations: undefined });
  expect(result.reason).toMatch(/brought no real gain/);
  const generations = result.generations.length + 1;
  expect((await evolveHere(task, { ...options, generations })).result.generations).toHaveLength(generations);

  await run.note(await extendRun(run, await run.state(), { generations }));
  expect(await run.state()).toMatchObject({ stop: undefined, isComplete: false });
});

test('a plateau does not end a run before its restart has had a chance', async () => {
  const options = { population: 4, validateEvery: 1, stopAt: 99, restartAfter: 5, generations: undefined };
  const { summaries } = await evolveHere(file('easy.jsonl', easyTask()), options);
  expect(summaries.at(-2).origin).toBeGreaterThan(0);
});
