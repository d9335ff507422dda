import { describe, expect, test } from 'vitest';
import { addGaussian } from '../../../lib/ero/gaussian.js';
import { Weights } from '../../../lib/model/weights.js';
import { Noise } from '../../../lib/ero/noise.js';
import { isMatrix, tensorSpecs } from '../../../lib/model/architecture.js';
import { alone } from '../../../lib/model/population.js';
import { mean, spread } from '../../../lib/statistics.js';
import { largestDifference, load, logitsOf, tiny } from '../../support/models.js';

function gaussian(length, ...path) {
  const values = new Float32Array(length);
  addGaussian(values, values, 1, path);
  return [...values];
}
const correlation = (a, b) => mean(a.map((value, index) => value * b[index])) / spread(a) / spread(b);
const copyOf = (weights) => new Weights([...weights].map(([name, tensor]) => [name, tensor.slice()]));

function noiseOf(checkpoint, noise, { rank = 1, seed = 5 } = {}) {
  const specs = tensorSpecs(checkpoint.architecture);
  const evolving = specs.filter((spec) => noise !== 'gains' || !isMatrix(spec));
  return new Noise({ seed, noise, rank }, specs, Object.fromEntries(evolving.map(({ name }) => [name, 0.05])));
}

async function batchedLogits(engine, noise, weights, offsets, requests) {
  const all = [];
  for await (const batch of noise.batches(weights, 4, offsets, new Weights()))
    all.push(...(await logitsOf(engine, batch, requests)));
  return all;
}

describe('stored runs depend on these numbers', () => {
  test('the stream', () => {
    expect(gaussian(5, 0, 'noise', 0, 0, 'norm.weight')).toMatchInlineSnapshot(`
      [
        0.15729132294654846,
        -2.592188835144043,
        -0.16899706423282623,
        1.541921615600586,
        0.6704856753349304,
      ]
    `);
  });

  test.each([
    ['low-rank', [-0.549996, -0.215227, -0.611266, -1.189502, -0.476726, -0.302407]],
    ['dense', [-0.172102, 0.801405, 0.230814, -1.296661, -2.015924, 1.456853]],
  ])('a %s direction', async (kind, golden) => {
    const weights = new Weights([['w', new Float32Array(6)]]);
    await new Noise({ seed: 1, noise: kind, rank: 2 }, [{ name: 'w', shape: [2, 3] }], { w: 1 }).fold(weights, 2, [
      [3, 1],
    ]);
    expect(largestDifference([...weights.get('w')], golden)).toBeLessThan(1e-5);
  });
});

test('the numbers are standard normal, and neighbours are unrelated', () => {
  const values = gaussian(400_000, 'moments');
  expect(mean(values)).toBeCloseTo(0, 2);
  expect(spread(values)).toBeCloseTo(1, 2);
  expect(mean(values.map((value) => Number(value > 1.96)))).toBeCloseTo(0.025, 3);
  expect(Math.abs(correlation(values.slice(1), values))).toBeLessThan(0.01);
});

test.each(['low-rank', 'dense'])(
  '%s noise has its deviation, and differs by seed, generation, member and tensor',
  async (kind) => {
    const specs = ['a', 'b'].map((name) => ({ name, shape: [200, 300] }));
    const draw = async (seed, generation, member, name) => {
      const weights = new Weights(specs.map((spec) => [spec.name, new Float32Array(60_000)]));
      await new Noise({ seed, noise: kind, rank: 4 }, specs, { a: 0.5, b: 0.5 }).fold(weights, generation, [
        [member, 1],
      ]);
      return [...weights.get(name)];
    };
    const first = await draw(0, 0, 0, 'a');
    expect(spread(first)).toBeCloseTo(0.5, 1);
    for (const other of [draw(1, 0, 0, 'a'), draw(0, 1, 0, 'a'), draw(0, 0, 1, 'a'), draw(0, 0, 0, 'b')]) {
      expect(Math.abs(correlation(first, await other))).toBeLessThan(0.03);
    }
  },
);

const requests = [
  { prompt: [5, 6, 7, 8, 9], reply: [1, 2, 3] },
  { prompt: [5, 6, 7, 100], reply: [4] },
];
const offsets = [
  [[0, 1]],
  [[0, -1]],
  [[7, 1]],
  [
    [7, 0.5],
    [2, -0.25],
  ],
];

describe.each([
  ['gains', 1],
  ['low-rank', 1],
  ['low-rank', 3],
  ['dense', 1],
])('%s noise of rank %i', (kind, rank) => {
  test.each(['llama', 'llama3', 'qwen2', 'qwen3'])(
    'a batched %s member has the logits of its weights written out',
    async (name) => {
      const { checkpoint, engine, weights } = await load(tiny(name));
      const noise = noiseOf(checkpoint, kind, { rank });
      const untouched = copyOf(weights);
      const batched = await batchedLogits(engine, noise, weights, offsets, requests);
      expect(weights).toEqual(untouched);

      const base = await logitsOf(engine, alone(weights), requests);
      for (const [member, offset] of offsets.entries()) {
        const written = copyOf(weights);
        await noise.fold(written, 4, offset);
        expect(largestDifference(batched[member], await logitsOf(engine, alone(written), requests))).toBeLessThan(1e-4);
        expect(largestDifference(batched[member], base)).toBeGreaterThan(0.05);
      }
    },
  );
});

test('a member that overflows harms no other, in its batch or the next', async () => {
  const { checkpoint, engine, weights } = await load(tiny());
  const noise = noiseOf(checkpoint, 'low-rank');
  const sound = await batchedLogits(engine, noise, weights, [[[1, 1]]], requests);
  const [broken, beside] = await batchedLogits(engine, noise, weights, [[[0, Infinity]], [[1, 1]]], requests);
  expect(broken[0][0][0]).toBeNaN();
  expect(largestDifference(beside, sound)).toBeLessThan(1e-4);
  expect(await batchedLogits(engine, noise, weights, [[[1, 1]]], requests)).toEqual(sound);
});
