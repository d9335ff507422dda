import { readdirSync, readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeCheckpoint } from '../../../lib/model/export.js';
import { readFloats, toBfloat16 } from '../../../lib/model/safetensors.js';
import { load, scratch, tiny, tinyWith } from '../../support/models.js';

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

test('an export holds the new weights, the untouched tensors, the tokenizer and the template', async () => {
  const { checkpoint: base, weights } = await load(tiny('qwen2.5-vl'));
  weights.get('norm.weight')[3] = 0.123456789;
  const folder = scratch();
  const changed = { has: (name) => weights.has(name), read: async (name) => weights.get(name) };
  await writeCheckpoint(folder, { base, changed, precision: 'float32', maxTokens: 9, shardBytes: 50_000 });

  const copy = await load(folder);
  expect(readdirSync(folder).filter((name) => name.endsWith('.safetensors')).length).toBeGreaterThan(1);
  expect(copy.weights).toEqual(weights);
  const [before, after] = [await base.tensors(), await copy.checkpoint.tensors()];
  const names = (tensors) => [...tensors.values()].map(({ name }) => name).sort();
  expect(names(after)).toEqual(names(before));
  const visual = [...before.keys()].find((name) => name.includes('visual'));
  expect(await readFloats(after.get(visual))).toEqual(await readFloats(before.get(visual)));
  expect(copy.tokenizer.render([{ role: 'user', content: 'x' }])).toBe('<|turn|>u:x<|end|><|turn|>a:');
  expect(readFileSync(join(folder, 'config.json'), 'utf8')).not.toContain('bfloat16');
});

test('bfloat16 rounds to the nearest, and ties to even', () => {
  const values = Float32Array.of(1, 1 + 2 ** -8, 1 + 3 * 2 ** -8, 1 + 2 ** -8 + 2 ** -20, -2);
  expect([...toBfloat16(values)]).toEqual([0x3f80, 0x3f80, 0x3f82, 0x3f81, 0xc000]);
});
