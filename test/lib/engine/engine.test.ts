import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { UNPERTURBED } from '../../../lib/engine/population.js';
import { generateReplies } from '../../../lib/engine/replies.js';
import { evolvingSpecs } from '../../../lib/ero/evolving.js';
import { GuidedNoise } from '../../../lib/ero/guided/noise.js';
import { DEFAULT_MODEL } from '../../../lib/searches/evolve/settings.js';
import { DEVICES, directions, engineOf, logitsOf, noiseOf } from '../../support/engines.js';
import { fixture, largestDifference, tiny, tinyWith, user } from '../../support/models.js';

const transformers = JSON.parse(readFileSync(fixture('transformers.json'), 'utf8'));

async function distanceFromTransformers(folder, name, options) {
  const { prompt, ids, logits } = transformers.tiny[name];
  const { engine, tokenizer } = await engineOf(folder, options);
  expect(tokenizer.prompt(user(prompt))).toEqual(ids);
  const ours = await logitsOf(engine, UNPERTURBED, [{ prompt: ids.slice(0, -1), reply: [ids.at(-1), 0] }]);
  return largestDifference(ours, logits);
}

const prefix = Array.from({ length: 40 }, (_, index) => (7 * index) % 250);
const prompts = [1, 90, 3, 150, 20, 200, 1].map((length, index) => [
  ...prefix,
  ...Array.from({ length }, (_, at) => (31 * index + 11 * at) % 250),
]);
const lengths = [9, 2, 30, 1, 14, 5, 60];
const requests = prompts.map((prompt, index) => ({ prompt, maxTokens: lengths[index], isFinished: () => false }));
const TIGHT = { stepTokens: 16, cacheTokens: 320, headRows: 2 };

function guided(engine, layers = '2') {
  const specs = evolvingSpecs(engine.architecture, { noise: 'guided', layers });
  return new GuidedNoise(engine, { seed: 1, segments: 2 }, Object.fromEntries(specs.map(({ name }) => [name, 0.5])));
}

describe.each(DEVICES)('on %s', (_, device) => {
  test.each(Object.keys(transformers.tiny))('a tiny %s gives the logits that transformers does', async (name) => {
    expect(await distanceFromTransformers(tiny(name), name, device)).toBeLessThan(1e-4);
  });

  test.each(['llama3', 'qwen2', 'gemma3'])('so does a tiny %s that is held in 16 bits', async (name) => {
    expect(await distanceFromTransformers(tiny(name), name, { ...device, halves: true, evolving: [] })).toBeLessThan(
      1e-4,
    );
  });

  test.each([
    ['qwen3', {}],
    ['gemma3', TIGHT],
  ])('decoding a batch on %s gives the logits of each whole text run alone, within %o', async (name, limits) => {
    const { engine } = await engineOf(tiny(name), { ...device, ...limits });
    const seen = prompts.map(() => []);
    const choosing = requests.map((request, index) => ({
      ...request,
      choose: (logits) => (seen[index].push([...logits]) * 17 + index) % 250,
    }));
    const [replies] = await engine.generate(UNPERTURBED, choosing);
    expect(replies.map(({ tokens }) => tokens.length)).toEqual(lengths);

    const { engine: roomy } = await engineOf(tiny(name));
    for (const [index, prompt] of prompts.entries()) {
      const whole = await logitsOf(roomy, UNPERTURBED, [{ prompt, reply: replies[index].tokens }]);
      expect(largestDifference(seen[index], whole)).toBeLessThan(1e-4);
    }
  });

  test('a reply ends at a stop string or an end token, is cut off only by its cap, and is fed no further', async () => {
    const { engine, tokenizer } = await engineOf(tiny(), { ...device, streams: 1 });
    const say = (text, rest) => ({
      messages: user('q'),
      maxTokens: 8,
      stop: [],
      choose: (_, at) => tokenizer.encode(text)[at.length],
      ...rest,
    });
    const asked = [say('AB--CDEFGH', { stop: ['zz', '--'] }), say('abcdefg<|end|>'), say('0123456789')];
    expect(await generateReplies(engine, tokenizer, UNPERTURBED, asked)).toMatchObject([
      [
        { text: 'AB', cutOff: false },
        { text: 'abcdefg', cutOff: false },
        { text: '01234567', cutOff: true },
      ],
    ]);
    expect(engine.counts.tokens).toBe(tokenizer.prompt(user('q')).length - 1 + 4 + 8 + 8);
  });

  test.each(['low-rank', 'guided'])(
    'members under %s noise reply as each does alone on the processor',
    async (kind) => {
      const [{ engine }, { engine: other }] = [await engineOf(tiny('qwen2'), device), await engineOf(tiny('qwen2'))];
      const populationOn = (engine, offsets) =>
        (kind === 'guided' ? guided(engine) : noiseOf(engine, kind, { layers: '2', rank: 2 })).populations(
          0,
          offsets,
        )[0];
      const short = [requests[0], requests[4]];
      const together = await engine.generate(populationOn(engine, directions(4)), short);
      expect(new Set(together.map((replies) => JSON.stringify(replies))).size).toBeGreaterThan(1);
      for (const [member, offset] of directions(4).entries()) {
        expect(await other.generate(populationOn(other, [offset]), short)).toEqual([together[member]]);
      }
    },
  );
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

test("the example's model gives the greedy text that transformers does", { timeout: 900_000 }, async () => {
  const { engine, tokenizer } = await engineOf(DEFAULT_MODEL);
  const requests = transformers.example.map(({ prompt }) => ({ messages: user(prompt), maxTokens: 40, stop: [] }));
  expect(requests.map(({ messages }) => tokenizer.prompt(messages))).toEqual(
    transformers.example.map(({ ids }) => ids),
  );
  const [replies] = await generateReplies(engine, tokenizer, UNPERTURBED, requests);
  expect(replies.map(({ text }) => text)).toEqual(transformers.example.map(({ text }) => text));
});

test('whatever texts share a batch, and however small its limits, each gets the logits that it gets alone', async () => {
  const { engine: alone } = await engineOf(tiny('mistral'));
  const { engine } = await engineOf(tiny('mistral'), { cacheTokens: 40, longest: 28 });
  // With three tokens, texts often begin alike, repeat, or lie inside one another.
  const text = (maxLength) => fc.array(fc.integer({ min: 0, max: 2 }), { minLength: 1, maxLength, size: 'max' });
  const batch = fc.array(fc.record({ prompt: text(20), reply: text(8) }), { minLength: 1, maxLength: 6 });
  const limits = fc.record({ stepTokens: fc.integer({ min: 1, max: 60 }), attentionBytes: fc.constantFrom(2e4, 1e9) });
  await fc.assert(
    fc.asyncProperty(
      batch,
      limits,
      fc.constantFrom('1', '2'),
      fc.boolean(),
      async (forced, changes, layers, isGuided) => {
        Object.assign(engine.limits, changes);
        const noiseOn = (engine) => (isGuided ? guided(engine, layers) : noiseOf(engine, 'low-rank', { layers }));
        const together = await logitsOf(engine, noiseOn(engine).populations(0, directions(3))[0], forced);
        for (const [index, request] of forced.entries()) {
          // Guided noise goes by a request's number, so the others keep their places.
          const only = forced.map((other) => (other === request ? request : { prompt: [9], reply: [] }));
          const [own] = await logitsOf(alone, noiseOn(alone).populations(0, [[[2, 1]]])[0], only);
          expect(largestDifference(together[2][index], own[index])).toBeLessThan(1e-4);
        }
      },
    ),
    { numRuns: 40 },
  );
});

describe('no token is fed that could be shared', () => {
  const forced = prompts.slice(0, 5).map((prompt) => ({ prompt, reply: [5, 6, 7] }));
  const own = forced.reduce((total, { prompt }) => total + prompt.length - 1 - prefix.length, prefix.length);

  test("under low-rank noise, a member's prompts share their beginning", async () => {
    const { engine } = await engineOf(tiny());
    await logitsOf(engine, noiseOf(engine, 'low-rank').populations(0, directions(4))[0], forced);
    expect(engine.counts.tokens).toBe(4 * (own + 5 * 3));
  });

  test('under guided noise, a prompt is read once for all members and units, until the weights change', async () => {
    const { engine } = await engineOf(tiny(), { streams: 1 });
    const [population] = guided(engine).populations(0, directions(4));
    const first = await logitsOf(engine, population, forced);
    expect(await logitsOf(engine, population, forced)).toEqual(first);
    expect(engine.counts.tokens).toBe(own + 2 * 4 * 5 * 3);
    await noiseOf(engine, 'low-rank').fold(0, [[0, 1]]);
    expect(largestDifference(await logitsOf(engine, population, forced), first)).toBeGreaterThan(0.05);
    expect(engine.counts.tokens).toBe(2 * own + 3 * 4 * 5 * 3);
  });
});

test('a finished reply gives its place to a waiting one', async () => {
  // The cache holds two of these at a time. Each short one ends after two steps, while the long one goes on.
  const { engine } = await engineOf(tiny(), { streams: 1, cacheTokens: 110, longest: 55 });
  const asked = Array.from({ length: 21 }, (_, index) => ({
    prompt: [index, 1, 2],
    maxTokens: 50,
    isFinished: ({ length }) => index > 0 && length === 2,
    choose: (_, { length }) => 100 + length,
  }));
  const [replies] = await engine.generate(UNPERTURBED, asked);
  expect(replies.map(({ tokens }) => tokens.length)).toEqual([50, ...Array(20).fill(2)]);
  expect(engine.counts.steps).toBe(50);
});

test('a reply that mostly repeats its prompt takes few steps, and wrong guesses leave no trace', async () => {
  const { engine } = await engineOf(tiny('qwen3'), { streams: 1 });
  const prompt = Array.from({ length: 90 }, (_, at) => (at * 7) % 250);
  const wanted = [prompt.map((token, at) => (at % 40 === 35 ? 1 : token)), prompt.slice(20, 70)];
  const seen = [[], []];
  const asked = wanted.map((reply, index) => ({
    prompt: [index, ...prompt],
    maxTokens: reply.length,
    isFinished: () => false,
    choose: (logits) => reply[seen[index].push([...logits]) - 1],
  }));
  const [replies] = await engine.generate(UNPERTURBED, asked);
  expect(replies.map(({ tokens }) => tokens)).toEqual(wanted);
  expect(engine.counts.steps).toBeLessThan(45);
  const forced = asked.map(({ prompt }, index) => ({ prompt, reply: wanted[index] }));
  expect(largestDifference(seen, await logitsOf(engine, UNPERTURBED, forced))).toBeLessThan(1e-4);
});
