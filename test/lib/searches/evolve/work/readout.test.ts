import { expect, test } from 'vitest';
import { readoutSpec } from '../../../../../lib/ero/evolving.js';
import { exportWeights } from '../../../../../lib/searches/evolve/export.js';
import { scoreModel } from '../../../../../lib/searches/score/scoring.js';
import { easyTask } from '../../../../support/cli.js';
import { file, scratch } from '../../../../support/models.js';
import { evolveHere, plan } from '../../../../support/search.js';

const task = file('easy.jsonl', easyTask());

test('the fit to the answers learns in one generation what noise alone does not, and is exported', async () => {
  const options = { generations: 1, population: 4, heldOut: 0.5 };
  const { home, run, result } = await evolveHere(task, options);
  expect(result.comparison.heldOut.verdict).toBe('gain');
  expect((await evolveHere(task, { ...options, readout: false })).result.best.heldOut).toBe(0);
  const out = scratch();
  await exportWeights(home, run, { out, dtype: 'float32' });
  expect((await scoreModel(home, [task], { model: out }, {})).mean).toBeCloseTo(
    (result.best.train + result.best.heldOut) / 2,
  );
});

test('sampled noise learns from a score alone, and with its fitness shuffled it does not', async () => {
  const score = file('vowels.mjs', 'export default (reply) => (reply.match(/[aeiou]/g) ?? []).length / 4;');
  const options = { score, maxTokens: 4, generations: 4, heldOut: 0.5 };
  const [real, control] = [
    await evolveHere(task, options),
    await evolveHere(task, { ...options, shuffleFitness: true }),
  ];
  const gain = ({ result: { generations } }) => generations.at(-1).mean - generations[0].mean;
  expect(real.result.comparison.heldOut.verdict).toBe('gain');
  expect(gain(real)).toBeGreaterThan(3 * Math.abs(gain(control)));
});

test('the readout is left alone in a control and beside --layers, and asking for it there is refused', async () => {
  for (const options of [{ shuffleFitness: true }, { layers: '1' }, { noise: 'low-rank' }]) {
    expect((await plan(task, options)).settings.readout).toBe(false);
    await expect(plan(task, { ...options, readout: true })).rejects.toThrow(/--readout is for guided noise/);
  }
});

test.each([
  ['one example', easyTask(1), { heldOut: 0 }],
  ['long answers', easyTask(12).map((one) => ({ ...one, answer: 'k z '.repeat(60) })), { generations: 1 }],
  ['two replies', easyTask(6), { score: 'levenshtein', population: 2, batch: 1, maxTokens: 1 }],
  ['equal scores', easyTask(6), { score: file('flat.mjs', 'export default () => 0.1;'), maxTokens: 2 }],
  ['huge scores', easyTask(6), { score: file('huge.mjs', 'export default (r) => r.length * 1e30;'), maxTokens: 2 }],
])('the readout stays finite with %s', async (_, examples, options) => {
  const sums = [];
  const onGeneration = async ({ engine }) =>
    sums.push((await engine.weights.read(readoutSpec(engine.architecture))).reduce((a, b) => a + b));
  const { result } = await evolveHere(
    file('t.jsonl', examples),
    { population: 4, generations: 2, ...options },
    { onGeneration },
  );
  expect([...sums, result.best.train, result.drift.kl].filter((value) => !Number.isFinite(value))).toEqual([]);
});

test.each([{}, { score: 'levenshtein', maxTokens: 3 }])(
  'with %j, a run that loads its model anew for each unit equals an unbroken one',
  async (given) => {
    const options = { ...given, population: 4, islands: 2, generations: 3, validateEvery: 2, stopAt: 99 };
    const [whole, broken] = [await evolveHere(task, options), await evolveHere(task, options, { forgets: true })];
    expect(broken.summaries).toEqual(whole.summaries);
    expect(broken.result).toEqual(whole.result);
  },
);
