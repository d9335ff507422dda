import { expect, test } from 'vitest';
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
