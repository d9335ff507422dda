import { expect, test } from 'vitest';
import { limitsOn, placeModel } from '../../../lib/engine/placement.js';
import { demandOf } from '../../../lib/ero/evolving.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { tinyWith } from '../../support/models.js';

const size = {
  hidden_size: 3584,
  intermediate_size: 18944,
  num_hidden_layers: 28,
  vocab_size: 152064,
  layer_types: undefined,
};
const id = tinyWith('qwen2', (config) => ({ ...config, ...size, num_attention_heads: 28, num_key_value_heads: 4 }));
const checkpoint = await Checkpoint.open({ id });
const LOW_RANK = { noise: 'low-rank', layers: '10-19' };
const demand = (settings = LOW_RANK) => demandOf(checkpoint, settings, 256);
const card = (gigabytes, index = 0) => ({ provider: 'cuda', index, name: 'Card', free: gigabytes * 1e9 });

test('on the processor, a 7B model is held in the fastest way that fits', () => {
  const held = (memory) => limitsOn(demand({ noise: 'gains', memory }));
  expect([22, 30, 40].map(held)).toMatchObject([
    { halves: true, canRound: false },
    { halves: true, canRound: true },
    { halves: false, canRound: true },
  ]);
  expect(() => held(16)).toThrow(
    /needs 16\.\d GB.*16\.1 GB for its weights.*--memory allows 16\.0 GB.*a higher --memory/,
  );
});

test("batches grow with the card's free memory, and one of 80 GB holds 1,600 replies at once", () => {
  const [small, large] = [40, 80].map((free) => limitsOn(demand(), card(free)));
  expect(large.cacheTokens).toBeGreaterThan(2 * small.cacheTokens);
  expect(large).toMatchObject({ canRound: true, keepsBase: true, streams: 2 });
  expect((2 * large.cacheTokens * large.streams) / 256).toBeGreaterThan(1600);
  expect(limitsOn(demand({ noise: 'dense', layers: 'all' }), card(80))).toMatchObject({
    canRound: true,
    keepsBase: true,
  });
});

test('a resumed run batches as it began, while the card has that much free', () => {
  const began = { ...demand(), gpuBytes: 54e9 };
  expect(limitsOn(began, card(80))).toEqual(limitsOn(demand(), card(60)));
  expect(limitsOn(began, card(57))).toEqual(limitsOn(demand(), card(60)));
  expect(limitsOn(began, card(40))).toEqual(limitsOn(demand(), card(40)));
});

test('a model that is too large for every card is refused with what would fit, and nothing is fetched', async () => {
  const choice = { device: 'cuda', by: 'machine', gpus: [card(8), card(23.5, 1)], obstacles: [] };
  const onDownload = () => expect.unreachable();
  await expect(placeModel(choice, demand(), { onDownload })).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringMatching(
      /GPU 1 \(Card\) allows 21\.\d GB.*would fit: --noise guided --layers 10-24; or a model of up to about \d\.\d billion/,
    ),
  });
});
