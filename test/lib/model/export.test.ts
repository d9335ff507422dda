import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeCheckpoint } from '../../../lib/model/export.js';
import { readFloats } from '../../../lib/model/safetensors.js';
import { load, scratch, tiny } from '../../support/models.js';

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
