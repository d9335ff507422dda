import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tensorSpecs } from '../../../lib/model/architecture.js';
import { Checkpoint } from '../../../lib/model/checkpoint.js';
import { writeCheckpoint, type ChangedTensors } from '../../../lib/model/export.js';
import { listTensors, readFloats, readInto, writeTensors } from '../../../lib/model/safetensors.js';
import { ChatTokenizer } from '../../../lib/model/tokenizer.js';
import { fixture, scratch, tiny, tinyWith, user } from '../../support/models.js';

const transformers = JSON.parse(readFileSync(fixture('transformers.json'), 'utf8'));
const NAMES = Object.keys(transformers.tiny);
const SENTENCE_PIECE = ['gemma3', 'mistral', 'phi3'];
const [EOS, END_OF_TURN] = [258, 260];

const open = (name: string): Promise<Checkpoint> => Checkpoint.open({ id: tiny(name) });

/** The file's tensors under their stored names. */
async function stored(folder: string): Promise<Record<string, { shape: number[]; values: number[] }>> {
  const tensors = await listTensors(join(folder, 'model.safetensors'));
  const entries = tensors.map(async (tensor) => [
    tensor.name,
    { shape: tensor.shape, values: [...(await readFloats(tensor))] },
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

test.each(NAMES)("the specs of a tiny %s name all its decoder's tensors", async (name) => {
  const checkpoint = await open(name);
  const found = [...(await checkpoint.tensors()).keys()].filter((key) => !/^(vis|multi_modal)/.test(key));
  const specs = tensorSpecs(checkpoint.architecture).map((spec) => spec.name);
  expect(found.sort()).toEqual(specs.sort());
});

test.each(NAMES)('a tiny %s spells a prompt as transformers does', async (name) => {
  const { prompt, ids } = transformers.tiny[name];
  expect((await open(name)).tokenizer.prompt(user(prompt))).toEqual(ids);
});

test('an id that pads the vocabulary spells nothing', async () => {
  const { tokenizer } = await open('phi3');
  expect([tokenizer.decode([65, 262, 66]), tokenizer.decode([262])]).toEqual(['AB', '']);
});

test("a wrapper's decoder is found whichever way round its prefix is written", async () => {
  const id = tinyWith('mistral3', (config) => config);
  const renamed = (await listTensors(join(tiny('mistral3'), 'model.safetensors'))).map((tensor) => ({
    ...tensor,
    name: tensor.name
      .replace('language_model.lm_head', 'lm_head')
      .replace('language_model.model', 'model.language_model'),
    read: () => readInto(tensor, new Uint8Array(tensor.bytes)),
  }));
  await writeTensors(join(id, 'model.safetensors'), renamed);
  const tensors = await (await Checkpoint.open({ id })).tensors();
  expect(tensors.get('norm.weight').name).toBe('model.language_model.norm.weight');
});

test("Phi's projections are consecutive rows of its fused matrices", async () => {
  const [tensors, file] = [await (await open('phi3')).tensors(), await stored(tiny('phi3'))];
  const stack = async (...names: string[]): Promise<number[]> => {
    const parts = await Promise.all(names.map((name) => readFloats(tensors.get(`layers.1.${name}.weight`))));
    return parts.flatMap((part) => [...part]);
  };
  expect(await stack('self_attn.q_proj', 'self_attn.k_proj', 'self_attn.v_proj')).toEqual(
    file['model.layers.1.self_attn.qkv_proj.weight'].values,
  );
  expect(await stack('mlp.gate_proj', 'mlp.up_proj')).toEqual(file['model.layers.1.mlp.gate_up_proj.weight'].values);
});

test('a fused matrix of the wrong size is refused under its stored name', async () => {
  const id = tinyWith('phi3', (config) => ({ ...config, num_key_value_heads: 1 }));
  await expect((await Checkpoint.open({ id })).tensors()).rejects.toThrow(/qkv_proj.* is \[64,32\].* says \[48,32\]/);
});

test.each(['float32', 'bfloat16'] as const)(
  'a %s export of Phi fuses changed and unchanged rows',
  async (precision) => {
    const base = await Checkpoint.open({ id: tinyWith('phi3', (config) => ({ ...config, auto_map: { A: 'b.C' } })) });
    const changed: ChangedTensors = {
      has: (name) => name === 'layers.1.self_attn.k_proj.weight',
      read: async () => new Float32Array(16 * 32).fill(0.5),
    };
    const folder = scratch();
    await writeCheckpoint(folder, { base, changed, precision, maxTokens: 9 });

    const expected = await stored(tiny('phi3'));
    expected['model.layers.1.self_attn.qkv_proj.weight'].values.fill(0.5, 32 * 32, 48 * 32);
    expect(await stored(folder)).toEqual(expected);
    expect(readFileSync(join(folder, 'config.json'), 'utf8')).not.toContain('auto_map');
  },
);

test.each(['gemma3-vision', 'mistral3'])('an export of %s keeps its names, tower and end tokens', async (name) => {
  const [base, folder] = [await open(name), scratch()];
  const changed: ChangedTensors = { has: () => false, read: () => Promise.reject() };
  await writeCheckpoint(folder, { base, changed, precision: 'float32', maxTokens: 9 });
  expect(await stored(folder)).toEqual(await stored(tiny(name)));
  const copy = await Checkpoint.open({ id: folder });
  expect(copy.architecture).toEqual({ ...base.architecture, isHalf: false });
  expect(copy.tokenizer.endTokens).toEqual(base.tokenizer.endTokens);
});

test.each(SENTENCE_PIECE)('a reply of %s ends with the token that closes a turn, not with eos_token', async (name) => {
  const { tokenizer } = await open(name);
  expect(tokenizer.endTokens).toEqual([END_OF_TURN, EOS]);
  const reply = tokenizer.reply(user('Weather?'), 'naïve ☂');
  expect(reply.at(-1)).toBe(END_OF_TURN);
  expect(tokenizer.decode(reply)).toBe('naïve ☂');
});

test.each([
  [
    'closes a turn with a token that the model does not stop at',
    '{% for m in messages %}{{ m.content }}<|turn|>{% endfor %}',
  ],
  ['refuses a second turn', '{{ raise_exception("one message only") }}'],
])('eos_token ends a reply under a template that %s', (_, template) => {
  const tokenizer = JSON.parse(readFileSync(join(tiny('gemma3'), 'tokenizer.json'), 'utf8'));
  const files = { tokenizer, config: { eos_token: '</s>' }, template, endTokens: [END_OF_TURN] };
  expect(new ChatTokenizer(files).endTokens).toEqual([EOS, END_OF_TURN]);
});

test('a template may fold a system message into the first turn, and its refusals are reported', async () => {
  const { tokenizer } = await open('gemma3');
  const system = { role: 'system', content: 'Be brief.' };
  expect(tokenizer.render([system, ...user('Hi')])).toBe('<s><|turn|>u:Be brief. / Hi<|end|> <|turn|>a:');
  expect(() => tokenizer.render([...user('Hi'), system])).toThrow(/chat template refuses.*out of turn/);
});
