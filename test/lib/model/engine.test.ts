import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { DEFAULT_MODEL } from '../../../lib/ero/settings.js';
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
  await engine.generate({ weights, members: [[], [], []] }, requests);
  const own = requests.reduce(
    (total, { prompt, maxTokens }) => total + prompt.length - prefix.length + maxTokens - 1,
    0,
  );
  expect(engine.tokensFed).toBe(3 * (prefix.length + own));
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
