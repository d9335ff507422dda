import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openAdapted } from '../../../../lib/model/adapter/base.js';
import { Checkpoint } from '../../../../lib/model/checkpoint.js';
import { listTensors, readFloats, writeTensors } from '../../../../lib/model/safetensors.js';
import { lastLogits, PEFT, tinyAdapter } from '../../../support/adapters.js';
import { largestDifference, scratch, tiny, tinyWith, user } from '../../../support/models.js';

const refusal = (message) => ({ name: 'InputError', message: expect.stringMatching(message) });

/** Rewrites each tensor of an adapter, given with its `values`. */
async function withTensors(folder, change) {
  const path = join(folder, 'adapter_model.safetensors');
  const tensors = [];
  for (const tensor of await listTensors(path)) tensors.push(change({ ...tensor, values: await readFloats(tensor) }));
  await writeTensors(
    path,
    tensors.map(({ values, ...tensor }) => ({ ...tensor, bytes: values.byteLength, read: () => values })),
  );
  return folder;
}

test.each(Object.keys(PEFT))('the adapter "%s" on its own base gives the logits that peft gives', async (name) => {
  const { base, logits } = PEFT[name];
  const adapted = await openAdapted(tinyAdapter(name), undefined, {});
  expect(largestDifference(await lastLogits(adapted, base), logits)).toBeLessThan(1e-4);
  expect(largestDifference(await lastLogits(adapted.adapted.plain, base), logits)).toBeGreaterThan(0.05);
});

test.each([
  [{ peft_type: 'IA3' }, /peft_type.*"IA3"/],
  [{ task_type: 'SEQ_CLS' }, /task_type.*only CAUSAL_LM/],
  [{ init_lora_weights: 'pissa' }, /"pissa" is not supported/],
  [{ alora_invocation_tokens: [1] }, /activated LoRA/],
  [{ alpha_pattern: { '(?P<x>q)': 1 } }, /alpha_pattern.*regular expression/],
  [{ r: 5 }, /has rank 2, but its adapter_config.json says 5/],
  [{ use_dora: true }, /do not match its adapter_config/],
  [{ base_model_name_or_path: null }, /does not name its base/],
  [{ base_model_name_or_path: '/gone/base' }, /\/gone\/base, which is not a folder here.*--model/],
])('an adapter with %j is refused by name', async (changes, message) => {
  await expect(openAdapted(tinyAdapter('patterns', changes), undefined, {})).rejects.toMatchObject(refusal(message));
});

test.each([
  [(t) => ({ ...t, name: t.name.replace('layers.1', 'layers.7') }), /another base.*layers\.7.*which that model lacks/],
  [(t) => ({ ...t, name: t.name.replace('model.layers.1', 'visual.blocks.1') }), /visual.*not in the text decoder/],
  [(t) => ({ ...t, name: t.name.replace('lora_B.weight', 'lora_E') }), /lora_E, which is no part of a plain LoRA/],
  [(t) => ({ ...t, values: t.values.fill(NaN, 1, 2) }), /is not finite/],
])('tensors that cannot be used are named (%#)', async (change, message) => {
  const folder = await withTensors(tinyAdapter('patterns'), change);
  await expect(openAdapted(folder, undefined, {})).rejects.toMatchObject(refusal(message));
});

test('an adapter for another base is refused, even where every shape fits', async () => {
  const wider = tinyWith('llama', (config) => ({ ...config, intermediate_size: 50 }));
  await expect(openAdapted(tinyAdapter('patterns'), wider, {})).rejects.toThrow(/another base.*\[2,48\].*\[2,50\]/);
  await expect(openAdapted(tinyAdapter('patterns'), tiny('qwen2'), {})).rejects.toThrow(/trained on .*llama, not on/);
  const fewerTokens = tinyWith('gemma3', (config) => ({ ...config, vocab_size: 263 }));
  await expect(openAdapted(tinyAdapter('embedding'), fewerTokens, {})).rejects.toThrow(/264 tokens where .* has 263/);
});

test('a copy of the base is taken in silence, and one that cannot be compared with a note', async () => {
  const notes = [];
  const [copy, watcher] = [tinyWith('llama', (config) => config), { onNote: (note) => notes.push(note) }];
  await openAdapted(tinyAdapter('patterns'), copy, watcher);
  await openAdapted(tinyAdapter('patterns', { base_model_name_or_path: 'owner/Llama' }), tiny(), watcher);
  expect(notes).toEqual([]);
  await openAdapted(tinyAdapter('patterns', { base_model_name_or_path: 'owner/other' }), tiny(), watcher);
  expect(notes).toEqual([expect.stringContaining('is for owner/other')]);
});

test('a chat template that was saved with an adapter is the one that is used', async () => {
  const folder = tinyAdapter('patterns');
  writeFileSync(join(folder, 'chat_template.jinja'), 'Q: {{ messages[0].content }} A:');
  const adapted = await openAdapted(folder, undefined, {});
  expect(adapted.tokenizer.render(user('x'))).toBe('Q: x A:');
  expect(await adapted.pin()).toEqual(await adapted.adapted.plain.pin());
});

test('a folder of the wrong kind is told from the right one', async () => {
  const folder = tinyAdapter('patterns');
  await expect(Checkpoint.open({ id: folder })).rejects.toThrow(/is an adapter.*--adapter/);
  await expect(openAdapted(tiny(), undefined, {})).rejects.toThrow('has no adapter_config.json');
  await expect(openAdapted(join(scratch(), 'x'), undefined, {})).rejects.toThrow('There is no adapter folder');
  renameSync(join(folder, 'adapter_model.safetensors'), join(folder, 'adapter_model.bin'));
  await expect(openAdapted(folder, undefined, {})).rejects.toThrow('is a pickle');
});
