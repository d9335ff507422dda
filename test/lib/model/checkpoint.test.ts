import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { load, tinyWith } from '../../support/models.js';

test.each([
  [{ model_type: 'gpt2', architectures: ['GPT2LMHeadModel'] }, /"gpt2" \(GPT2LMHeadModel\).*llama, qwen2/],
  [{ rope_parameters: { rope_type: 'dynamic' } }, /"dynamic" rope scaling/],
  [{ use_sliding_window: true }, /sliding-window/],
  [{ quantization_config: { bits: 4 } }, /quantised/],
  [{ num_hidden_layers: 3 }, /lacks the tensor layers\.2/],
  [{ intermediate_size: 50 }, /is \[48,32\], but config.json says \[50,32\]/],
])('a checkpoint with %j is refused by name', async (change, message) => {
  const refusal = load(tinyWith('llama', (config) => ({ ...config, ...change })));
  await expect(refusal).rejects.toMatchObject({ name: 'InputError', message: expect.stringMatching(message) });
});

test('a file of weights that is cut short is named', async () => {
  const folder = tinyWith('llama', (config) => config);
  truncateSync(join(folder, 'model.safetensors'), 20_000);
  await expect(load(folder)).rejects.toThrow(/model\.safetensors is cut short/);
});
