// A Llama as it is usually exported: one graph, constant weights that ONNX Runtime repacks, and a padded batch.
import { Tensor } from 'onnxruntime-node';
import type { ForcedRequest } from '../../../lib/engine/requests.js';
import { Graph, type Value } from '../../../lib/engine/runtime/graph.js';
import { floats } from '../../../lib/engine/runtime/tensor.js';
import type { Architecture } from '../../../lib/model/architecture.js';

/** `int8` has one scale for the whole batch's activations, which is the fastest way and too coarse to rank members. */
export function plainGraph(
  architecture: Architecture,
  weights: Map<string, Float32Array>,
  type: 'float32' | 'int8',
): Uint8Array {
  const { layers, hidden, heads, keyValueHeads, normEpsilon } = architecture;
  const g = new Graph();
  const constant = (name: string, shape: number[], data: Float32Array = weights.get(name)!): Value =>
    g.constant(name, floats(data, shape));
  const norm = (x: Value, module: string): Value =>
    g.op('RMSNormalization', [x, constant(`${module}.weight`, [hidden])], { epsilon: { float: normEpsilon } });
  const linear = (x: Value, module: string, width: number = hidden): Value => {
    const matrix = weights.get(`${module}.weight`)!;
    const outputs = matrix.length / width;
    const values = type === 'int8' ? new Int8Array(matrix.length) : new Float32Array(matrix.length);
    const scales = new Float32Array(outputs).fill(1);
    for (let row = 0; row < outputs; row++) {
      const entries = matrix.subarray(row * width, (row + 1) * width);
      if (type === 'int8') scales[row] = entries.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-30) / 127;
      for (let at = 0; at < width; at++) {
        values[at * outputs + row] = type === 'int8' ? Math.round(entries[at] / scales[row]) : entries[at];
      }
    }
    const transposed = g.constant(module, { type, shape: [width, outputs], data: values });
    return type === 'int8'
      ? g.op('microsoft.DynamicQuantizeMatMul', [x, transposed, constant(`${module}:scales`, [outputs], scales)])
      : g.op('MatMul', [x, transposed]);
  };
  const rotated = (x: Value, count: number): Value =>
    g.op('RotaryEmbedding', [x, g.input('cos'), g.input('sin')], { num_heads: count });

  let x = g.op('Gather', [
    constant('embed_tokens.weight', [architecture.vocabulary, hidden]),
    g.input('tokens', 'int32'),
  ]);
  for (let index = 0; index < layers; index++) {
    const [layer, attention, mlp] = ['', '.self_attn', '.mlp'].map((part) => `layers.${index}${part}`);
    const y = norm(x, `${layer}.input_layernorm`);
    const [q, k, v] = ['q', 'k', 'v'].map((kind) => linear(y, `${attention}.${kind}_proj`));
    const attended = g.op('Attention', [rotated(q, heads), rotated(k, keyValueHeads), v], {
      is_causal: 1,
      q_num_heads: heads,
      kv_num_heads: keyValueHeads,
    });
    x = g.op('Add', [x, linear(attended, `${attention}.o_proj`)]);
    const z = norm(x, `${layer}.post_attention_layernorm`);
    const gate = g.op('microsoft.QuickGelu', [linear(z, `${mlp}.gate_proj`)], { alpha: { float: 1 } });
    const inner = g.op('Mul', [gate, linear(z, `${mlp}.up_proj`)]);
    x = g.op('Add', [x, linear(inner, `${mlp}.down_proj`, architecture.intermediate)]);
  }
  const read = g.op('Gather', [g.reshape(x, -1, hidden), g.input('read', 'int32')]);
  const logits = linear(norm(read, 'norm'), architecture.tied ? 'embed_tokens' : 'lm_head');
  const targets = g.input('targets', 'int32');
  g.output('logProbability', g.op('GatherElements', [g.op('LogSoftmax', [logits]), targets], { axis: 1 }));
  return g.encode();
}

export function plainInputs({ ropes }: Architecture, requests: ForcedRequest[]): Record<string, Tensor> {
  const ropeFrequencies = ropes[0].frequencies;
  const texts = requests.map(({ prompt, reply }) => [...prompt, ...reply.slice(0, -1)]);
  const positions = Array.from({ length: Math.max(...texts.map(({ length }) => length)) }, (_, at) => at);
  const shape = [texts.length, positions.length];
  const angles = Float32Array.from(texts.flatMap(() => positions.flatMap((at) => ropeFrequencies.map((f) => at * f))));
  const read = requests.flatMap(({ prompt, reply }, row) =>
    reply.map((_, at) => row * shape[1] + prompt.length - 1 + at),
  );
  return {
    tokens: new Tensor(Int32Array.from(texts.flatMap((text) => positions.map((at) => text[at] ?? 0))), shape),
    cos: new Tensor(angles.map(Math.cos), [...shape, ropeFrequencies.length]),
    sin: new Tensor(angles.map(Math.sin), [...shape, ropeFrequencies.length]),
    read: new Tensor(Int32Array.from(read)),
    targets: new Tensor(Int32Array.from(requests.flatMap(({ reply }) => reply)), [read.length, 1]),
  };
}
