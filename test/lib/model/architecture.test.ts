import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parameterCount, readArchitecture, tensorSpecs, type Architecture } from '../../../lib/model/architecture.js';
import type { Json } from '../../../lib/model/config.js';
import { fixture } from '../../support/models.js';

const references = JSON.parse(readFileSync(fixture('architectures.json'), 'utf8'));

function read(name: string, change: Json = {}): Architecture {
  return readArchitecture({ ...references[name].config, ...change }, 'some/model');
}

test.each(Object.keys(references))('%s is read as transformers builds it', (name) => {
  const expected = references[name];
  const architecture = read(name);
  const { ropes, attention, contextWindow, normEpsilon, tied } = architecture;
  expect({ normEpsilon, tied }).toEqual({ normEpsilon: expected.normEpsilon, tied: expected.tied });
  expect(architecture.attentionScale).toBeCloseTo(expected.attentionScale, 12);
  const withoutHead = tensorSpecs(architecture).filter((spec) => spec.name !== 'lm_head.weight');
  expect(parameterCount(withoutHead)).toBe(expected.parameters);
  expect(attention.map(({ rope, window }) => [rope ?? null, window ?? contextWindow])).toEqual(
    expected.attention.map(([rope, window]) => [rope, Math.min(window ?? Infinity, contextWindow)]),
  );
  expect(ropes.map(({ frequencies, scale }) => [scale, ...frequencies.map(Math.log)])).toEqual(
    expected.ropes.map(({ frequencies, scale }) =>
      [scale, ...frequencies.map(Math.log)].map((value) => expect.closeTo(value, 5)),
    ),
  );
});

test('the context ends where a model would start to depend on the length of its sequence', () => {
  expect(read('Phi with partial LongRoPE').contextWindow).toBe(4096);
  expect(read('Ministral 3 with every field left out').contextWindow).toBe(16384);
  expect(read('Gemma 3 with most fields left out').contextWindow).toBe(131072);
});

test('YaRN lengthens the context by its factor', () => {
  expect(read('Qwen3 with listed windows and YaRN', { max_position_embeddings: 40960 }).contextWindow).toBe(131072);
});

test('a window that holds the whole context is no window', () => {
  expect(read('Phi with partial LongRoPE').attention[0]).toEqual({ rope: 0 });
});

test("Gemma's layers differ from Llama's in their norms, activation and embedding", () => {
  const gemma = read('Gemma 3 from transformers 4');
  expect(gemma).toMatchObject({ activation: 'gelu-tanh', gainOffset: 1, embeddingScale: 8, outputNorms: true });
  const llama = read('linear scaling');
  expect(llama).toMatchObject({ activation: 'silu', gainOffset: 0, embeddingScale: 1, outputNorms: false });
});

test.each([
  [undefined, undefined, false],
  [undefined, true, true],
  [true, undefined, true],
  [true, false, false],
  [false, true, false],
])('a wrapper that says %s about tying, around a decoder that says %s, gives %s', (outer, inner, tied) => {
  const name = 'Mistral 3 around a Mistral';
  const text_config = { ...references[name].config.text_config, tie_word_embeddings: inner };
  expect(read(name, { tie_word_embeddings: outer, text_config }).tied).toBe(tied);
});

const [GEMMA, PHI, WRAPPER] = ['Gemma 3 from transformers 4', 'Phi with a window', 'Mistral 3 around a Mistral'];
const QWEN = 'Qwen2 with its window off';
const ALL_SLIDING = Array(4).fill('sliding_attention');

test.each([
  [GEMMA, { attn_logit_softcapping: 50 }, 'attn_logit_softcapping'],
  [GEMMA, { final_logit_softcapping: 30 }, 'final_logit_softcapping'],
  [GEMMA, { use_bidirectional_attention: true }, 'use_bidirectional_attention'],
  [GEMMA, { hidden_activation: 'gelu' }, 'hidden_activation'],
  [GEMMA, { rope_parameters: { rope_theta: 5 } }, 'rope_parameters.rope_theta'],
  [GEMMA, { rope_parameters: { sliding_attention: { rope_type: 'dynamic' } } }, 'rope_parameters.sliding_attention'],
  [GEMMA, { rope_scaling: { rope_type: 'linear' } }, 'rope_scaling.factor'],
  [GEMMA, { layer_types: ['full_attention'] }, 'layer_types'],
  [GEMMA, { layer_types: ['chunked_attention'] }, 'layer_types.0'],
  [GEMMA, { head_dim: 15 }, 'head_dim'],
  [PHI, { rope_scaling: { type: 'longrope', short_factor: [1, 2] } }, 'rope_scaling.short_factor'],
  [PHI, { partial_rotary_factor: 0.1 }, 'partial_rotary_factor'],
  [PHI, { layer_types: Array(4).fill('full_attention') }, 'layer_types'],
  [PHI, { sliding_window: 0 }, 'sliding_window'],
  [PHI, { lm_head_bias: true }, 'lm_head_bias'],
  [QWEN, { rope_scaling: { type: 'dynamic', factor: 2 } }, 'rope_scaling'],
  [QWEN, { rope_scaling: { type: 'yarn', factor: -2 } }, 'rope_scaling.factor'],
  [QWEN, { rope_parameters: { partial_rotary_factor: 0.5 } }, 'partial_rotary_factor'],
  [QWEN, { rope_parameters: { full_attention: {} } }, 'rope_parameters.full_attention'],
  [QWEN, { layer_types: ALL_SLIDING }, 'layer_types'],
  [QWEN, { hidden_act: 'relu' }, 'hidden_act'],
  [QWEN, { num_experts: 8 }, 'num_experts'],
  [QWEN, { is_causal: false }, 'is_causal'],
  [QWEN, { per_layer_config: { 1: { head_dim: 8 } } }, 'per_layer_config'],
  [WRAPPER, { quantization_config: { quant_method: 'fp8' } }, 'quantization_config'],
  [WRAPPER, { text_config: { model_type: 'mistral4' } }, 'text_config.model_type'],
  [WRAPPER, { text_config: null }, 'text_config'],
])('%s, given %j, is refused because of %s', (name, change, field) => {
  const message = expect.stringContaining(`Cannot run some/model, because of ${field} in its config.json`);
  expect(() => read(name, change)).toThrow(expect.objectContaining({ name: 'InputError', message }));
});
