import { describe, expect, test } from 'vitest';
import { UNPERTURBED } from '../../../lib/engine/population.js';
import { floats } from '../../../lib/engine/runtime/tensor.js';
import { drawsOf } from '../../../lib/ero/draws.js';
import { WeightSpaceNoise } from '../../../lib/ero/noise.js';
import { addGaussian } from '../../../lib/engine/gaussian.js';
import { mean, spread } from '../../../lib/statistics.js';
import { DEVICES, engineOf, logitsOf, noiseOf } from '../../support/engines.js';
import { largestDifference, tiny } from '../../support/models.js';

function gaussian(length, ...path) {
  const values = new Float32Array(length);
  addGaussian(values, values, 1, path);
  return [...values];
}
const correlation = (a, b) => mean(a.map((value, index) => value * b[index])) / spread(a) / spread(b);

/** One direction of a matrix that is in no model. */
async function directionOf(engine, spec, { seed, noise, rank, generator, deviation = 1, generation, member }) {
  const { device } = engine;
  const matrix = await device.upload(floats(new Float32Array(spec.shape[0] * spec.shape[1]), spec.shape));
  const drawn = new WeightSpaceNoise(engine, { seed, noise, rank }, { [spec.name]: deviation }, generator);
  await drawn.add(spec, matrix, generation, [[member, 1]]);
  return [...(await device.download(matrix)).data];
}

async function batchedLogits(engine, noise, offsets, requests) {
  const all = [];
  for (const population of noise.populations(4, offsets)) all.push(...(await logitsOf(engine, population, requests)));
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

  describe.each(DEVICES)('on %s', (_, device) => {
    test.each([
      ['stream', 'low-rank', [-0.549996, -0.215227, -0.611266, -1.189502, -0.476726, -0.302407]],
      ['stream', 'dense', [-0.172102, 0.801405, 0.230814, -1.296661, -2.015924, 1.456853]],
      ['table', 'low-rank', [0.302346, 0.255158, 0.095792, 0.629001, 0.500712, -0.812796]],
      ['table', 'dense', [1.374469, 0.552357, 1.588526, -0.317171, -1.128498, 1.278263]],
    ])("the %s's %s direction", async (generator, noise, golden) => {
      const { engine } = await engineOf(tiny(), device);
      const which = { seed: 1, noise, rank: 2, generator, generation: 2, member: 3 };
      expect(await directionOf(engine, { name: 'w', shape: [2, 3] }, which)).toEqual(
        golden.map((value) => expect.closeTo(value, 5)),
      );
    });
  });
});

test.each(['stream', 'table'])(
  "the %s's numbers are standard normal, and neighbours are unrelated",
  async (generator) => {
    const { engine } = await engineOf(tiny());
    const offset = Array.from({ length: 400 }, (_, direction) => [direction, 1]);
    const values = [
      ...(await engine.device.download(await drawsOf(generator, engine, 0).rows(0, 'w', offset, 1, 1000))).data,
    ];
    expect(mean(values)).toBeCloseTo(0, 2);
    expect(spread(values)).toBeCloseTo(1, 2);
    expect(mean(values.map((value) => Number(value > 1.96)))).toBeCloseTo(0.025, 2.7);
    for (const lag of [1, 1000, 1001]) expect(Math.abs(correlation(values.slice(lag), values))).toBeLessThan(0.01);
  },
);

test.each(['low-rank', 'dense'])(
  '%s noise has its deviation, and differs by seed, generation, member and tensor',
  async (noise) => {
    const { engine } = await engineOf(tiny());
    const draw = (seed, generation, member, name) =>
      directionOf(engine, { name, shape: [200, 300] }, { seed, noise, rank: 4, deviation: 0.5, generation, member });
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
const offsets = [[[0, 1]], [[0, -1]], [[7, 0.5]]];

describe.each(DEVICES)('on %s', (_, device) => {
  describe.each([
    ['gains', 1, 'table'],
    ['low-rank', 1, 'table'],
    ['low-rank', 3, 'table'],
    ['low-rank', 2, 'stream'],
    ['dense', 1, 'table'],
    ['dense', 1, 'stream'],
  ])('%s noise of rank %i from the %s', (kind, rank, generator) => {
    test.each(device.gpu ? ['llama3', 'gemma3'] : ['llama', 'llama3', 'qwen2', 'qwen3', 'gemma3', 'phi3'])(
      'a batched %s member has the logits of its weights, written out and run alone on the processor',
      async (name) => {
        const [{ engine }, { engine: other }] = [await engineOf(tiny(name), device), await engineOf(tiny(name))];
        const base = await logitsOf(engine, UNPERTURBED, requests);
        const batched = await batchedLogits(engine, noiseOf(engine, kind, { rank, generator }), offsets, requests);
        expect(await logitsOf(engine, UNPERTURBED, requests)).toEqual(base);

        const noise = noiseOf(other, kind, { rank, generator });
        for (const [member, offset] of offsets.entries()) {
          await other.weights.restore(noise.specs);
          await noise.fold(4, offset);
          expect(largestDifference(batched[member], await logitsOf(other, UNPERTURBED, requests))).toBeLessThan(1e-4);
          expect(largestDifference(batched[member], base)).toBeGreaterThan(0.05);
        }
      },
    );
  });

  test.each(['low-rank', 'dense'])(
    'a %s update is the sum of its members, and the base comes back whole',
    async (kind) => {
      const [{ engine }, { engine: other }] = [await engineOf(tiny('qwen2'), device), await engineOf(tiny('qwen2'))];
      const base = await logitsOf(engine, UNPERTURBED, requests);
      const noise = noiseOf(engine, kind);
      await noise.fold(4, offsets.slice(1).flat());
      for (const offset of offsets.slice(1)) await noiseOf(other, kind).fold(4, offset);
      expect(
        largestDifference(await logitsOf(engine, UNPERTURBED, requests), await logitsOf(other, UNPERTURBED, requests)),
      ).toBeLessThan(1e-4);
      await engine.weights.restore(noise.specs);
      expect(await logitsOf(engine, UNPERTURBED, requests)).toEqual(base);
    },
  );
});

test('a member that overflows harms no other, in its batch or the next', async () => {
  const { engine } = await engineOf(tiny(), { streams: 1 });
  const noise = noiseOf(engine, 'low-rank');
  const sound = await batchedLogits(engine, noise, [[[1, 1]]], requests);
  const [broken, beside] = await batchedLogits(engine, noise, [[[0, Infinity]], [[1, 1]]], requests);
  expect(broken[0][0][0]).toBeNaN();
  expect(largestDifference(beside, sound)).toBeLessThan(1e-4);
  expect(await batchedLogits(engine, noise, [[[1, 1]]], requests)).toEqual(sound);
});
