import { expect, test, vi } from 'vitest';
import { demandOf, pinLocalModel } from '../../../lib/chat/local-model.js';
import { LocalChat } from '../../../lib/chat/local.js';
import { sampleAllowed } from '../../../lib/chat/sampling.js';
import { chooseDevice } from '../../../lib/devices/choice.js';
import { Engine } from '../../../lib/engine/engine.js';
import { limitsOn } from '../../../lib/engine/placement.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { tiny, tinyWith, user } from '../../support/models.js';

const model = await pinLocalModel(
  tiny(),
  { temperature: 2, topP: 1, maxTokens: 12 },
  await chooseDevice({ device: 'cpu' }),
);
const chat = await LocalChat.open(model);

test('concurrent calls share a batch, and each gets the reply that it would get alone', async () => {
  const requests = [1, 2, 3].map((seed) => ({ messages: user('hello '.repeat(seed)), seed }));
  const generate = vi.spyOn(Engine.prototype, 'generate');
  const together = await Promise.all(requests.map((request) => chat.complete(request)));
  expect(generate).toHaveBeenCalledTimes(1);
  for (const [index, request] of requests.entries()) expect(await chat.complete(request)).toEqual(together[index]);
  expect((await chat.complete({ ...requests[0], seed: 9 })).text).not.toBe(together[0].text);
});

test('a reply starts with its opening, keeps to its pattern, and ends before a stop string', async () => {
  const request = { messages: user('count'), opening: 'n =', pattern: '^[0-7]{0,5}$|^[0-7]{5};', stop: [';'] };
  expect(await chat.complete(request)).toMatchObject({
    text: expect.stringMatching(/^n =[0-7]{5}$/),
    replyTokens: 6,
    cutOff: false,
  });
});

test('a prompt past the context costs its reply and not the run', async () => {
  expect(await chat.complete({ messages: user('x'.repeat(2000)) })).toMatchObject({ text: '', cutOff: true });
});

test('a large model writes in int8, and a small one in float32', async () => {
  const large = tinyWith('llama', (config) => ({ ...config, hidden_size: 2048, intermediate_size: 200_000 }));
  const canRound = async (id) => limitsOn({ ...demandOf(await Checkpoint.open({ id }), false), memory: 20 }).canRound;
  expect([await canRound(tiny()), await canRound(large)]).toEqual([false, true]);
});

test('a checkpoint that has changed is refused', async () => {
  await expect(LocalChat.open({ ...model, source: { ...model.source, hash: 'other' } })).rejects.toThrow('has changed');
});

test('tokens are drawn by their probability, within the nucleus', () => {
  const logits = Float32Array.from([0.6, 0.3, 0.1], Math.log);
  const counts = [0, 0, 0];
  for (let seed = 0; seed < 3000; seed++)
    counts[sampleAllowed(logits, { temperature: 1, topP: 0.8 }, [seed], () => true)]++;
  expect(counts[0] / 3000).toBeCloseTo(2 / 3, 1);
  expect(counts[2]).toBe(0);
});
