import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Evaluator } from '../../../../../lib/searches/evolve/work/evaluator.js';
import { chooseLayers } from '../../../../../lib/ero/evolving.js';
import { exportWeights } from '../../../../../lib/searches/evolve/export.js';
import { trialSteps } from '../../../../../lib/ero/guided/step.js';
import { scoreModel } from '../../../../../lib/searches/score/scoring.js';
import { Checkpoint } from '../../../../../lib/model/checkpoint.js';
import { sum } from '../../../../../lib/statistics.js';
import { easyTask } from '../../../../support/cli.js';
import { file, load, scratch, tiny, tinyWith } from '../../../../support/models.js';
import { evolveHere, plan } from '../../../../support/search.js';

const task = file('easy.jsonl', easyTask());
const tested = (answer) =>
  file(
    'test.jsonl',
    ['a', 'bb', 'ccc', 'dddd', 'e', 'f'].map((name) => ({ prompt: `item ${name}?`, answer })),
  );
/** Tells almost any two models apart. */
const codeScore = file(
  'codes.ts',
  'export default (reply: string): number => [...reply].reduce((sum, c) => sum + (c.charCodeAt(0) % 97), 0);',
);
async function bytesAt({ mean, noise, engine }, point) {
  await mean.at(point);
  const tensors = await engine.weights.forEach(noise.specs, (spec) => engine.weights.read(spec));
  return Buffer.concat(tensors.map((tensor) => Buffer.from(tensor.buffer))).toString('base64');
}

test.each(['guided', 'low-rank'])(
  '%s noise learns a task and stops early, and with its fitness shuffled it does not',
  async (noise) => {
    const options = { noise, readout: false, population: 128, generations: 40, heldOut: 0.5 };
    const { result } = await evolveHere(task, options);
    expect(result).toMatchObject({
      base: { heldOut: 0 },
      best: { train: 1 },
      reason: 'the validation score reached 1',
    });
    expect(result.comparison.heldOut.verdict).toBe('gain');
    const control = await evolveHere(task, {
      ...options,
      generations: result.generations.length,
      shuffleFitness: true,
    });
    expect(control.result.comparison.heldOut).toMatchObject({ gain: 0, verdict: 'no gain' });
  },
);

test.each(['guided', 'low-rank'])('no held-out answer reaches selection under %s noise', async (noise) => {
  const [a, b] = await Promise.all(
    ['k', 'a much longer answer'].map((answer) =>
      evolveHere(task, { noise, test: [tested(answer)], validateEvery: 1 }),
    ),
  );
  expect(b.summaries).toEqual(a.summaries);
  expect(b.result.winner).toEqual(a.result.winner);
  expect(b.result.settings.maxTokens).toBe(a.result.settings.maxTokens);
});

describe.each([
  ['weighted', ['gains', 'low-rank', 'dense', 'guided', 'sampled']],
  ['elite', ['gains', 'low-rank', 'dense']],
])('under the %s update', (update, noises) => {
  test.each(noises)('weights exported from %s noise give the reported score', async (noise) => {
    const test = tested('k');
    const asking = { score: codeScore, maxTokens: 6 };
    const { home, run, result } = await evolveHere(task, {
      update,
      noise,
      test: [test],
      validateEvery: 1,
      generations: 3,
      system: 'Be brief.',
      ...asking,
    });
    expect(result.best.train).toBeGreaterThan(result.base.train);
    expect(result.best.heldOut).not.toBe(result.base.heldOut);

    const out = scratch();
    await exportWeights(home, run, { out, dtype: 'float32' });
    expect((await scoreModel(home, [test], { model: out, score: codeScore }, {})).mean).toBe(result.best.heldOut);
    expect(await scoreModel(home, [test], { run: 'r' }, {})).toMatchObject({ mean: result.best.heldOut, seen: 0 });
    expect(await scoreModel(home, [task], { run: 'r' }, {})).toMatchObject({ mean: result.best.train, seen: 30 });
    const name = 'layers.1.self_attn.o_proj.weight';
    const isUntouched = String((await load(out)).weights.get(name)) === String((await load(tiny())).weights.get(name));
    expect(isUntouched).toBe(noise === 'gains' || noise === 'sampled');
  });
});

test.each([
  [{}, 'guided'],
  [{ score: 'levenshtein' }, 'sampled'],
  [{ score: 'levenshtein', layers: '2' }, 'low-rank'],
  ...[{ update: 'elite' }, { rank: 2 }, { sigma: 0.1 }, { step: 2 }, { epsilon: 0.1 }, { batch: 300 }].map((given) => [
    given,
    'low-rank',
  ]),
])('with %o, the noise is %s', async (options, noise) => {
  expect((await plan(task, options)).settings.noise).toBe(noise);
});

test('a guided step is the one, of those tried, whose weights do best on validation', async () => {
  const mixed = file(
    'mixed.jsonl',
    easyTask().map(({ prompt }, item) => ({ prompt, answer: ['k', 'mn', 'pqr'][item % 3] })),
  );
  const options = { noise: 'guided', precision: 'float32', validation: 8, generations: 6, stopAt: 99 };
  const { home, run, summaries } = await evolveHere(mixed, options);
  const evaluator = await Evaluator.open(home, run);
  const questions = await evaluator.questions('validation');
  for (const [generation, { step, update }] of summaries.entries()) {
    const steps = trialSteps(summaries[generation - 1]?.step ?? evaluator.calibration.step, generation);
    const totals = [];
    for (const one of steps) {
      const model = await evaluator.writtenOut({ generation, offset: [[0, one]] });
      totals.push(sum((await evaluator.populationFitness(model, questions, 0)).fitness[0]));
    }
    expect(totals[steps.indexOf(step)]).toBeCloseTo(Math.max(...totals), 3);
    expect(Math.min(...totals)).toBeLessThan(Math.max(...totals) - 0.002);
    expect(update).toEqual([[0, step]]);
  }
});

test.each(['guided', 'sampled', 'low-rank', 'dense'])(
  'a run of %s noise is the same when every unit is done by a new process',
  async (noise) => {
    const options = { noise, islands: 2, population: 8, generations: 3, validateEvery: 1, stopAt: 99 };
    const [whole, broken] = [await evolveHere(task, options), await evolveHere(task, options, { forgets: true })];
    expect(broken.summaries).toEqual(whole.summaries);
  },
);

test('only the chosen layers evolve, and a range that the model lacks is refused', async () => {
  const { home, run } = await evolveHere(task, { layers: '2', score: codeScore, maxTokens: 6, validateEvery: 1 });
  const out = scratch();
  await exportWeights(home, run, { out, dtype: 'float32' });
  const [base, evolved] = [(await load(tiny())).weights, (await load(out)).weights];
  const changed = [...base.keys()].filter((name) => String(base.get(name)) !== String(evolved.get(name)));
  expect(changed).toEqual([...base.keys()].filter((name) => name.startsWith('layers.1.')));
  await expect(plan(task, { layers: '2-3' })).rejects.toThrow("the model's layers are 1-2");
  const deep = tinyWith('llama', (config) => ({ ...config, num_hidden_layers: 28 }));
  const { architecture } = await Checkpoint.open({ id: deep });
  const chosen = (fitness) => chooseLayers(architecture, { noise: 'low-rank' }, fitness);
  expect(['log-probability', 'score'].map(chosen)).toEqual(['10-19', '10-28']);
});

test('int8 ranks members only where the probe finds that it ranks them as float32 does', async () => {
  const rounding = async (options) =>
    (await evolveHere(task, { generations: 1, ...options })).result.calibration.rounding;
  const drowned = { sigma: 2e-4, sigmaGains: 2e-4 };
  expect(await rounding({})).toMatchObject({ isUsed: true });
  expect(await rounding(drowned)).toMatchObject({ isUsed: false });
  expect(await rounding({ ...drowned, precision: 'reduced' })).toMatchObject({ isUsed: true });
  expect(await rounding({ precision: 'float32' })).toBeUndefined();
  await expect(plan(task, { noise: 'dense', precision: 'reduced' })).rejects.toThrow('does not apply to dense noise');
});

test('a bfloat16 export is scored as rounded, and no folder is overwritten', async () => {
  const test = file(
    'many.jsonl',
    Array.from({ length: 100 }, (_, item) => ({ prompt: `${item ** 3}` })),
  );
  const { home, run, result } = await evolveHere(task, {
    test: [test],
    score: codeScore,
    maxTokens: 40,
    generations: 1,
  });
  const out = scratch();
  const { scores } = await exportWeights(home, run, { out, dtype: 'bfloat16' });
  const rounded = (await scoreModel(home, [test], { model: out, score: codeScore }, {})).mean;
  expect(scores).toEqual({ float32: result.best.heldOut, bfloat16: rounded });
  expect(rounded).not.toBe(result.best.heldOut);
  await expect(exportWeights(home, run, { out, dtype: 'float32' })).rejects.toThrow('it is not empty');
});

test('a run that stagnates returns to the base, and keeps its best ever', async () => {
  const flat = file('flat.js', 'module.exports = () => 0.5;');
  const options = { update: 'elite', score: flat, maxTokens: 2, restartAfter: 2, validateEvery: 1, generations: 5 };
  const { home, run, summaries, result } = await evolveHere(task, options);
  expect(summaries.map(({ origin }) => origin)).toEqual([0, 2, 2, 4, 4]);
  expect(result.winner.kind).toBe('base');
  const evaluator = await Evaluator.open(home, run);
  const at = (generation) => bytesAt(evaluator, { generation, offset: [] });
  const base = await at(0);
  expect([(await at(1)) === base, (await at(2)) === base, (await at(3)) === base]).toEqual([false, true, false]);
});

test.each(['guided', 'low-rank'])(
  'every route to a mean of %s noise gives the same bits, with a snapshot or with a damaged one',
  async (noise) => {
    const { home, run, summaries } = await evolveHere(task, { noise, generations: 5, stopAt: 99 });
    const target = { generation: 4, offset: summaries[4].update };
    const fresh = () => Evaluator.open(home, run);
    const direct = await bytesAt(await fresh(), target);

    const wanderer = await fresh();
    await wanderer.mean.at({ generation: 3, offset: [[1, -1]] });
    await wanderer.mean.at({ generation: 1, offset: summaries[1].update });
    for (const generation of [2, 3, 4]) await wanderer.mean.snapshot(generation, 2, 0);
    expect(await bytesAt(wanderer, target)).toBe(direct);

    const folder = join(home.folder, 'snapshots', run.header.id);
    const names = readdirSync(folder).sort();
    expect(names.map((name) => parseInt(name))).toEqual([2, 4]);
    expect(await bytesAt(await fresh(), target)).toBe(direct);
    const bytes = readFileSync(join(folder, names[1]));
    bytes[bytes.length - 2] ^= 1;
    writeFileSync(join(folder, names[1]), bytes);
    expect(await bytesAt(await fresh(), target)).toBe(direct);
  },
);

test('a base checkpoint that has changed is noticed', async () => {
  const model = tinyWith('llama', (config) => config);
  const { home, run } = await evolveHere(task, { model, generations: 1 });
  writeFileSync(join(model, 'chat_template.jinja'), '{{ messages[0].content }}');
  await expect(Evaluator.open(home, run)).rejects.toThrow('has changed since the run began');
});

test('failed scores are counted, and a score that never works stops the run', async () => {
  const options = { maxTokens: 3, generations: 1 };
  const picky = file('picky.mjs', 'export default (reply) => (reply.charCodeAt(0) % 2 ? NaN : 1);');
  const { result } = await evolveHere(task, { ...options, score: picky });
  expect(result.counts).toMatchObject({ replies: 256, firstError: 'it returned NaN' });
  expect(result.counts.failed).toBeGreaterThan(0);
  const broken = file('broken.mjs', 'export default () => { throw new Error("oops"); };');
  await expect(evolveHere(task, { ...options, score: broken })).rejects.toThrow(/failed on every reply.*oops/);
});

test('long replies are searched with less noise than short ones', async () => {
  const calibrated = async (maxTokens) =>
    (await evolveHere(task, { score: 'levenshtein', noise: 'low-rank', maxTokens, population: 2, generations: 1 }))
      .result.calibration;
  const [short, long] = [await calibrated(8), await calibrated(100)];
  expect(long.sigma.matrices).toBeLessThan(0.7 * short.sigma.matrices);
});

test("the paper's noise is ε times the magnitude of each tensor's mean", async () => {
  const { run } = await evolveHere(task, { preset: 'paper', population: 4, generations: 1 });
  const { deviations } = await run.records.read('calibration');
  const { weights } = await load(tiny());
  expect(Object.keys(deviations).sort()).toEqual([...weights.keys()].sort());
  for (const [name, tensor] of weights) {
    expect(deviations[name]).toBeCloseTo((0.15 * Math.abs(tensor.reduce((a, b) => a + b))) / tensor.length, 7);
  }
});

test.each([
  [
    [...easyTask(), { prompt: 'x'.repeat(1020), answer: 'k' }],
    {},
    /t\.jsonl:31 does not fit the context window.*1024 tokens/,
  ],
  [[{ prompt: 'p', label: 'k' }], {}, /t\.jsonl:1 has no "answer"\. Its fields are: prompt, label/],
  [easyTask(), { population: 3, islands: 4 }, /population of 3 cannot fill 4 islands/],
  [easyTask(), { memory: 0.1 }, /needs 0\.4 GB.*--memory allows 0\.1 GB/],
  [easyTask(), { score: 'levenstein' }, /--score levenstein does not work[^]*levenshtein, exact/],
  [easyTask(), { noise: 'guided', update: 'elite' }, /--update elite does not go with --noise guided/],
  [easyTask(), { noise: 'guided', sigmaGains: 0.1 }, /--sigma-gains is for --noise low-rank/],
  [easyTask(), { selectOn: 'test' }, /--select-on test needs ARC tasks/],
])('bad input %# is refused while planning', async (examples, options, message) => {
  await expect(plan(file('t.jsonl', examples), options)).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(message),
  });
});
