import { readdirSync } from 'node:fs';
import { afterEach, describe, expect, test } from 'vitest';
import { sampleAllowed, drawOf } from '../../../../lib/chat/sampling.js';
import { Noise } from '../../../../lib/ero/noise.js';
import { isMatrix, tensorSpecs } from '../../../../lib/model/architecture.js';
import { GpuEngine } from '../../../../lib/model/gpu/engine.js';
import { alone } from '../../../../lib/model/population.js';
import { toBfloat16 } from '../../../../lib/model/safetensors.js';
import { fixture, largestDifference, load, logitsOf, tiny } from '../../../support/models.js';

const prefix = Array.from({ length: 9 }, (_, index) => (7 * index) % 250);
const tokens = (length, seed) => Array.from({ length }, (_, at) => (31 * seed + 11 * at) % 250);
const prompts = [1, 12, 5].map((length, index) => [...prefix, ...tokens(length, index)]);
const forced = prompts.map((prompt, index) => ({ prompt, reply: tokens(2 + index, 7) }));
const open = prompts.map((prompt, index) => ({ prompt, maxTokens: [4, 1, 3][index], isFinished: () => false }));
const rounded = (population) => ({ ...population, mayRound: true });
const largest = (values) => Math.max(...values.flat(Infinity).map(Math.abs));

async function members({ checkpoint, weights }, noise) {
  if (noise === 'no') return alone(weights);
  const specs = tensorSpecs(checkpoint.architecture).filter((spec) => noise !== 'gains' || !isMatrix(spec));
  const deviations = Object.fromEntries(specs.map(({ name }) => [name, 0.05]));
  const offsets = [[[0, 1]], [[0, -1]], [[1, 1]]];
  return (await new Noise({ seed: 1, noise, rank: 2 }, specs, deviations).batches(weights, 0, offsets).next()).value;
}

function scale(weights, suffix, factor) {
  for (const [name, values] of weights) {
    if (name.endsWith(suffix)) values.forEach((value, index) => (values[index] = value * factor));
  }
}

// The provider `cpu` runs CUDA's graph.
describe.each(['cpu', 'webgpu', 'cuda'])('on the provider %s', (provider) => {
  const here = test.runIf(provider === 'cpu' || provider === process.env.SKERRY_TEST_GPU);
  let gpu;
  afterEach(() => gpu?.release());
  async function loaded(name, memory) {
    const model = await load(tiny(name));
    gpu = new GpuEngine(model.checkpoint.architecture, { provider, index: 0, memory });
    return model;
  }

  const cases = readdirSync(fixture('checkpoints')).flatMap((name) =>
    ['no', 'gains', 'low-rank'].map((noise) => [name, noise]),
  );
  here.each(cases)('a tiny %s with %s noise agrees with the default engine', async (name, noise) => {
    const model = await loaded(name);
    const population = await members(model, noise);
    const predictions = (engine, population) =>
      engine.force(population, forced, ({ logits, logProbability }) => [logProbability, ...logits], {
        wantsLogits: true,
      });
    const expected = await predictions(model.engine, population);
    if (noise !== 'no') expect(largestDifference(expected[0], expected[1])).toBeGreaterThan(0.05 * largest(expected));

    expect(largestDifference(await predictions(gpu, population), expected)).toBeLessThan(1e-4);
    expect(await gpu.generate(population, open)).toEqual(await model.engine.generate(population, open));
    expect(largestDifference(await predictions(gpu, rounded(population)), expected)).toBeLessThan(
      0.005 * largest(expected),
    );
  });

  here('half precision picks the same tokens, but for near ties', async () => {
    const model = await loaded('qwen2');
    const population = await members(model, 'low-rank');
    const replies = await gpu.generate(rounded(population), open);
    for (const [member, row] of replies.entries()) {
      const requests = row.map(({ tokens }, index) => ({ prompt: prompts[index], reply: tokens }));
      const shortfall = ({ logits }, request, at) => Math.max(...logits) - logits[requests[request].reply[at]];
      const shortfalls = await model.engine.force(population, requests, shortfall, { wantsLogits: true });
      expect(largest(shortfalls[member])).toBeLessThan(0.01);
    }
  });

  here('half precision survives activations far past 65,504', async () => {
    const model = await loaded('qwen2');
    const { weights, engine } = model;
    // Powers of two that cancel: each product below is a million times larger, and the logits stay as they were.
    const before = await logitsOf(engine, alone(weights), forced);
    const factor = 2 ** 20;
    for (const name of ['k_proj.weight', 'k_proj.bias', 'v_proj.weight', 'v_proj.bias', 'up_proj.weight'])
      scale(weights, name, factor);
    for (const name of ['q_proj.weight', 'q_proj.bias']) scale(weights, name, 1 / factor);
    scale(weights, 'embed_tokens.weight', factor);
    expect(largest([...weights.get('embed_tokens.weight')])).toBeGreaterThan(65_504);
    // The CPU provider computes float16 operators in float32, so it is WebGPU that puts CUDA's products to the test.
    gpu = new GpuEngine(gpu.architecture, { provider, index: 0 }, true);
    const after = await logitsOf(gpu, rounded(alone(weights)), forced);
    expect(largestDifference(after, before)).toBeLessThan(0.005 * largest(before));
  });

  here('little memory means more waves and steps, and the same results', async () => {
    const model = await loaded('qwen2', 2e-4);
    const population = await members(model, 'gains');
    const expected = await logitsOf(model.engine, population, forced);
    const withEmpty = [...forced, { prompt: prefix, reply: [] }];
    expect(largestDifference(await logitsOf(gpu, population, withEmpty), expected)).toBeLessThan(1e-4);
    expect(gpu.counts.waves).toBeGreaterThan(1);
    expect(gpu.counts.steps).toBeGreaterThan(2 * gpu.counts.waves);
  });

  here('prompts that fill several lanes unevenly get the replies of the default engine', async () => {
    const model = await loaded('llama');
    const population = await members(model, 'gains');
    const requests = [...open, { ...open[0], prompt: [...prefix, ...tokens(240, 3)] }];
    expect(await gpu.generate(population, requests)).toEqual(await model.engine.generate(population, requests));
  });

  here('low-rank noise on only some matrices agrees with the default engine', async () => {
    const model = await loaded('qwen2');
    const population = await members(model, 'low-rank');
    const { factors } = population.directions;
    const isFrozen = (name) => !name.startsWith('layers.1');
    for (const [name, { left }] of factors) if (isFrozen(name)) left.fill(0);
    const expected = await logitsOf(model.engine, population, forced);
    for (const name of factors.keys()) if (isFrozen(name)) factors.delete(name);
    expect(largestDifference(await logitsOf(gpu, population, forced), expected)).toBeLessThan(1e-4);
  });

  here('matrices go to the device again only when one changes', async () => {
    const { weights, engine } = await loaded('llama');
    for (const [name, uploads] of [
      ['norm.weight', 1],
      ['norm.weight', 1],
      ['layers.0.mlp.up_proj.weight', 2],
    ]) {
      weights.get(name).forEach((value, index, values) => (values[index] = 1.3 * value));
      weights.changed(name);
      const expected = await logitsOf(engine, alone(weights), forced);
      expect(largestDifference(await logitsOf(gpu, alone(weights), forced), expected)).toBeLessThan(1e-4);
      expect(gpu.counts.uploads).toBe(uploads);
    }
  });

  here('matrices that are held in 16 bits give what their float32 values do', async () => {
    const { weights, engine, checkpoint } = await loaded('llama');
    const halves = tensorSpecs(checkpoint.architecture)
      .filter(isMatrix)
      .map(({ name }) => [name, toBfloat16(weights.get(name))]);
    for (const [name, bits] of halves)
      weights.set(name, new Float32Array(Uint32Array.from(bits, (half) => half << 16).buffer));
    const expected = await logitsOf(engine, alone(weights), forced);
    for (const [name, bits] of halves) {
      weights.delete(name);
      weights.halves.set(name, { dtype: 'BF16', bits });
    }
    expect(largestDifference(await logitsOf(gpu, alone(weights), forced), expected)).toBeLessThan(1e-4);
  });

  here('steps end with the last reply, and a reply ends where isFinished says', async () => {
    const { weights, engine } = await loaded('llama');
    const [[{ tokens }]] = await engine.generate(alone(weights), [{ ...open[0], maxTokens: 4 }]);
    const requests = [
      { prompt: prompts[0], maxTokens: 500, endTokens: [tokens[3]], isFinished: (reply) => reply.at(-1) === tokens[3] },
      { prompt: prompts[1], maxTokens: 4, isFinished: (reply) => reply.length === 2 },
    ];
    expect(await gpu.generate(alone(weights), requests)).toEqual(await engine.generate(alone(weights), requests));
    expect(gpu.counts.steps).toBeLessThanOrEqual(5);
  });

  here(
    'sampled replies are those of the default engine, and only a refused token costs a loop another wave',
    async () => {
      const { weights, engine } = await loaded('qwen3');
      const sampling = { temperature: 0.8, topP: 0.9 };
      const requests = (isAllowed) =>
        prompts.map((prompt, index) => ({
          prompt,
          maxTokens: 8,
          isFinished: () => false,
          choose: (logits, { length }) => sampleAllowed(logits, sampling, [index, length], isAllowed),
          draw: drawOf(sampling, (place) => [index, place]),
        }));
      const free = requests(() => true);
      expect(await gpu.generate(alone(weights), free)).toEqual(await engine.generate(alone(weights), free));
      expect(gpu.counts.waves).toBe(1);
      const even = requests((token) => token % 2 === 0);
      expect(await gpu.generate(alone(weights), even)).toEqual(await engine.generate(alone(weights), even));
      expect(gpu.counts.waves > 2).toBe(provider !== 'webgpu');
    },
  );
});
