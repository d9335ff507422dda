import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { evolvingSpecs } from '../../../lib/ero/evolving.js';
import { addGaussian } from '../../../lib/ero/gaussian.js';
import { Noise } from '../../../lib/ero/noise.js';
import { DEFAULT_MODEL } from '../../../lib/ero/settings.js';
import { Engine } from '../../../lib/model/engine.js';
import { alone } from '../../../lib/model/population.js';
import { generateReplies } from '../../../lib/model/replies.js';
import { fixture, largestDifference, load, logitsOf, tiny, tinyWith, user } from '../../support/models.js';

const transformers = JSON.parse(readFileSync(fixture('transformers.json'), 'utf8'));

async function distanceFromTransformers(folder, name) {
  const { prompt, ids, logits } = transformers.tiny[name];
  const { engine, tokenizer, weights } = await load(folder);
  expect(tokenizer.prompt(user(prompt))).toEqual(ids);
  const ours = await logitsOf(engine, alone(weights), [{ prompt: ids.slice(0, -1), reply: [ids.at(-1), 0] }]);
  return largestDifference(ours, logits);
}

describe('against transformers', () => {
  test.each(Object.keys(transformers.tiny))('a tiny %s gives the same logits', async (name) => {
    expect(await distanceFromTransformers(tiny(name), name)).toBeLessThan(1e-4);
  });

  test('the configurations that transformers 4 wrote give the same logits', async () => {
    const llama3 = tinyWith('llama3', ({ rope_parameters: { rope_theta, ...rope_scaling }, ...rest }) => ({
      ...rest,
      rope_theta,
      rope_scaling,
    }));
    const flat = tinyWith('qwen2.5-vl', ({ text_config, ...rest }) => ({
      ...{ ...text_config, ...rest, rope_parameters: undefined, rope_theta: 1e6 },
      rope_scaling: { type: 'mrope', mrope_section: [1, 1, 2] },
    }));
    expect(await distanceFromTransformers(llama3, 'llama3')).toBeLessThan(1e-4);
    expect(await distanceFromTransformers(flat, 'qwen2.5-vl')).toBeLessThan(1e-4);
  });

  test("the example's model gives the same greedy text", { timeout: 900_000 }, async () => {
    const { engine, tokenizer, weights } = await load(DEFAULT_MODEL);
    const requests = transformers.example.map(({ prompt }) => ({ messages: user(prompt), maxTokens: 40, stop: [] }));
    expect(requests.map(({ messages }) => tokenizer.prompt(messages))).toEqual(
      transformers.example.map(({ ids }) => ids),
    );
    const [replies] = await generateReplies(engine, tokenizer, alone(weights), requests);
    expect(replies.map(({ text }) => text)).toEqual(transformers.example.map(({ text }) => text));
  });
});

const prefix = Array.from({ length: 40 }, (_, index) => (7 * index) % 250);
const prompts = [1, 90, 3, 150, 20, 200, 1].map((length, index) => [
  ...prefix,
  ...Array.from({ length }, (_, at) => (31 * index + 11 * at) % 250),
]);
const lengths = [9, 2, 30, 1, 14, 5, 60];
const requests = prompts.map((prompt, index) => ({ prompt, maxTokens: lengths[index], isFinished: () => false }));

test.each([
  { stepTokens: 512, cacheTokens: 4096 },
  { stepTokens: 16, cacheTokens: 250 },
])('decoding in a batch gives the logits of each whole text run alone, within %o', async (limits) => {
  const { engine, weights } = await load(tiny('qwen3'), limits);
  const seen = prompts.map(() => []);
  const choosing = requests.map((request, index) => ({
    ...request,
    choose: (logits) => (seen[index].push([...logits]) * 17 + index) % 250,
  }));
  const [replies] = await engine.generate(alone(weights), choosing);
  expect(replies.map(({ tokens }) => tokens.length)).toEqual(lengths);

  const { engine: roomy } = await load(tiny('qwen3'));
  for (const [index, prompt] of prompts.entries()) {
    const whole = await logitsOf(roomy, alone(weights), [{ prompt, reply: replies[index].tokens }]);
    expect(largestDifference(seen[index], whole)).toBeLessThan(1e-4);
  }
});

test('the common prefix is fed once a member, and a finished reply is fed no more', async () => {
  const { engine, weights } = await load(tiny());
  // No context of these replies is seen twice, so nothing is guessed.
  const choose = (_, tokens, member) => [250 + member, 100 + tokens.length / 2][tokens.length % 2] | 0;
  await engine.generate(
    { weights, members: [[], [], []] },
    requests.map((request) => ({ ...request, choose })),
  );
  const own = requests.reduce(
    (total, { prompt, maxTokens }) => total + prompt.length - prefix.length + maxTokens - 1,
    0,
  );
  expect(engine.tokensFed).toBe(3 * (prefix.length + own));
});

test('a reply that mostly repeats its prompt takes few steps, and wrong guesses leave no trace', async () => {
  const { engine, weights } = await load(tiny('qwen3'));
  const prompt = Array.from({ length: 90 }, (_, at) => (at * 7) % 250);
  const wanted = [prompt.map((token, at) => (at % 40 === 35 ? 1 : token)), prompt.slice(20, 70)];
  const seen = [[], []];
  const asked = wanted.map((reply, index) => ({
    prompt: [index, ...prompt],
    maxTokens: reply.length,
    isFinished: () => false,
    choose: (logits) => reply[seen[index].push([...logits]) - 1],
  }));
  const [replies] = await engine.generate(alone(weights), asked);
  expect(replies.map(({ tokens }) => tokens)).toEqual(wanted);
  expect(engine.steps).toBeLessThan(45);
  const whole = await logitsOf(
    engine,
    alone(weights),
    asked.map(({ prompt }, index) => ({ prompt, reply: wanted[index] })),
  );
  expect(largestDifference(seen, whole)).toBeLessThan(1e-4);
});

describe('members whose noise is in the last layer alone', () => {
  async function members(name, limits) {
    const loaded = await load(tiny(name), limits);
    const specs = evolvingSpecs(loaded.checkpoint.architecture, { noise: 'low-rank', layers: '2' });
    const noise = new Noise(
      { seed: 1, noise: 'low-rank', rank: 2 },
      specs,
      Object.fromEntries(specs.map(({ name }) => [name, 0.05])),
    );
    const offsets = [0, 1, 2, 3, 4, 5].map((direction) => [[direction, 1]]);
    return { ...loaded, population: (await noise.batches(loaded.weights, 0, offsets).next()).value };
  }
  const forced = prompts.slice(0, 3).map((prompt) => ({ prompt, reply: [5, 6, 7] }));

  test.each([
    { stepTokens: 512, cacheTokens: 40_000 },
    { stepTokens: 16, cacheTokens: 250 },
  ])('share the layer before, and reply as each does alone, within %o', async (limits) => {
    const { engine, population } = await members('qwen2', limits);
    const short = requests.slice(0, 3);
    const together = await engine.generate(population, short);
    const logits = await logitsOf(engine, population, forced);
    expect(new Set(together.map((replies) => JSON.stringify(replies))).size).toBeGreaterThan(1);
    for (const [index, member] of population.members.entries()) {
      const one = { ...population, members: [member] };
      expect(await engine.generate(one, short)).toEqual([together[index]]);
      expect(largestDifference(await logitsOf(engine, one, forced), logits[index])).toBeLessThan(1e-4);
    }
  });

  test.each(['llama', 'qwen2', 'qwen3'])('keep their differences in int8, whoever is beside them: %s', async (name) => {
    const { engine, population } = await members(name);
    const rounding = { ...population, mayRound: true };
    const [exact, rounded] = [await logitsOf(engine, population, forced), await logitsOf(engine, rounding, forced)];
    expect(largestDifference(exact, rounded)).toBeGreaterThan(1e-4);
    expect(largestDifference(exact, rounded)).toBeLessThan(largestDifference(exact[0], exact[1]) / 4);
    const wild = {
      ...rounding,
      members: population.members.map((member, index) => member.map((c) => (index ? 1e3 * c : c))),
    };
    expect((await logitsOf(engine, wild, forced))[0]).toEqual(rounded[0]);
  });
});

test('the int8 copy follows the weights, and a wide matrix gives the same in panels', async () => {
  const { checkpoint, weights } = await load(tiny());
  const architecture = { ...checkpoint.architecture, vocabulary: 2304, tied: true };
  const engine = new Engine(architecture, { stepTokens: 512, cacheTokens: 4096 });
  const embedding = new Float32Array(architecture.vocabulary * architecture.hidden);
  weights.set('embed_tokens.weight', embedding);
  const forced = [{ prompt: prefix, reply: [1, 2] }];
  for (const seed of [1, 2]) {
    addGaussian(embedding, embedding, 0.2, [seed]);
    weights.changed('embed_tokens.weight');
    const exact = await logitsOf(engine, alone(weights), forced);
    const rounded = await logitsOf(engine, { ...alone(weights), mayRound: true }, forced);
    expect(largestDifference(exact, rounded)).toBeLessThan(Math.max(...exact.flat(3)) / 10);
  }
});

test.each(Object.keys(transformers.tiny))('a tiny %s held in its 16 bits gives the very same logits', async (name) => {
  const { engine, checkpoint, weights } = await load(tiny(name));
  const halved = await checkpoint.loadWithin({ halves: true });
  const { dtype } = (await checkpoint.tensors()).get('embed_tokens.weight');
  expect(halved.halves.size > 0).toBe(dtype !== 'F32');
  const forced = [{ prompt: prefix, reply: [1, 2] }];
  expect(await logitsOf(engine, alone(halved), forced)).toEqual(await logitsOf(engine, alone(weights), forced));
});

test('a reply ends at a stop string or an end token, and is cut off only by its cap', async () => {
  const { engine, tokenizer, weights } = await load(tiny());
  const say = (tokens, rest) => ({
    messages: user('q'),
    maxTokens: 8,
    stop: [],
    choose: (_, at) => tokens[at.length],
    ...rest,
  });
  const [replies] = await generateReplies(engine, tokenizer, alone(weights), [
    say(tokenizer.encode('ab--cdefgh'), { stop: ['zz', '--'] }),
    say(tokenizer.encode('abcdefg<|end|>')),
    say(tokenizer.encode('abcdefghij')),
  ]);
  expect(replies).toEqual([
    { text: 'ab', cutOff: false },
    { text: 'abcdefg', cutOff: false },
    { text: 'abcdefgh', cutOff: true },
  ]);
});
