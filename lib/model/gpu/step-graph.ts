// One step of the decoder, in operators that both CUDA and WebGPU have. wave.ts makes its inputs.
//
// A step feeds the same number of slots from each lane. Matrices are constants, which stay on the device.
// Only their products can be in half precision: the residual stream, norms, attention, the cache and noise are float32.
import { isMatrix, tensorSpecs } from '../architecture.js';
import type { ElementType, Graph, Value } from '../onnx.js';
import { Products, type Matrices } from './products.js';

/** What a graph is built for. */
export interface DeviceModel extends Matrices {
  /** The matrices that differ between members. */
  factored: string[];
}

export interface StepInputs {
  /** An input that differs from step to step. */
  ofStep(name: string, type?: ElementType): Value;
  /** [reads]: the tokens that the step before picked. */
  picked: Value;
  /** For each layer, keys as [lanes, key-value heads, headSize, slots] and values with the last two swapped. */
  cache: Value[];
}

export interface StepOutputs {
  cache: Value[];
  /** [reads, vocabulary] */
  logits: Value;
  /** The same, or their first column if they are not wanted. */
  shownLogits: Value;
}

export function decoderStep(g: Graph, model: DeviceModel, { ofStep, picked, cache }: StepInputs): StepOutputs {
  const { architecture, factored } = model;
  const { heads, keyValueHeads, headSize, vocabulary } = architecture;
  const [from, to, grid] = ['from', 'to', 'grid'].map((name) => ofStep(name, 'int64'));
  const columns = (table: Value, first: Value, last: Value): Value => g.op('Slice', [table, first, last, g.ints(1)]);
  // These tables are floats, since WebGPU cannot slice integers.
  const fed = (name: string): Value => g.cast(g.reshape(columns(g.input(name), from, to), -1), 'int32');

  const literals = g.constant('literals', 'int32', [vocabulary], Int32Array.from(Array(vocabulary).keys()));
  const tokens = g.op('Gather', [g.op('Concat', [literals, picked], { axis: 0 }), fed('script')]);
  const [positions, members] = [fed('positions'), fed('members')];
  const [cos, sin] = ['cos', 'sin'].map((name) => g.op('Gather', [g.input(name), positions]));
  const mix = g.op('Gather', [g.input('mix'), members]);
  const factorMix = factored.length > 0 ? g.op('Gather', [g.input('factorMix'), members]) : undefined;
  const mask = attentionMask();

  // ONNX Runtime runs an operator's newest input first. Made before the layers, these wait until a layer needs them.
  const vectors = new Map(
    tensorSpecs(architecture)
      .filter((spec) => !isMatrix(spec))
      .map(({ name }) => [name, g.op('Gemm', [mix, g.input(`${name}:noise`), g.input(name)])]),
  );
  const products = new Products(g, model);

  /** [lanes, 1, slots fed × query heads of a key-value head, slots so far]: 0 where a token may look. */
  function attentionMask(): Value {
    const group = heads / keyValueHeads;
    const repeat = g.constant('group', 'float32', [group], new Float32Array(group));
    const [segment, slot] = ['segments', 'slots'].map((name) => {
      const seen = g.reshape(columns(g.input(name), g.ints(0), to), 0, 1, 1, -1);
      const seeing = g.reshape(
        g.op('Add', [g.reshape(columns(g.input(name), from, to), 0, 0, 1), repeat]),
        0,
        1,
        -1,
        1,
      );
      return { seen, gap: g.op('Sub', [seen, seeing]) };
    });
    // The prefix is segment 0, and so is never foreign.
    const foreign = g.op('Mul', [g.op('Abs', [segment.gap]), segment.seen]);
    return g.op('Mul', [g.op('Add', [foreign, g.op('Relu', [slot.gap])]), g.float(-1e30)]);
  }

  function withFactors(y: Value, projected: Value /* [tokens, factors] */, factor: string, amounts: Value): Value {
    return g.op('Gemm', [g.op('Mul', [projected, amounts]), g.input(factor), y]);
  }

  function linear(x: Value, module: string, amounts = factorMix): Value {
    const name = `${module}.weight`;
    let y = products.product(x, name);
    if (amounts && factored.includes(name))
      y = withFactors(y, g.op('Gemm', [x, g.input(`${name}:right`)], { transB: 1 }), `${name}:left`, amounts);
    const bias = vectors.get(`${module}.bias`);
    return bias ? g.op('Add', [y, bias]) : y;
  }

  function embed(): Value {
    const name = 'embed_tokens.weight';
    const x = products.rows(name, tokens);
    if (!factorMix || !factored.includes(name)) return x;
    const left = g.op('Transpose', [g.op('Gather', [g.input(`${name}:left`), tokens], { axis: 1 })]);
    return withFactors(x, left, `${name}:right`, factorMix);
  }

  /** The gain is applied apart, since the GPUs' kernels take only one for all tokens. */
  function normalised(x: Value, size: number): Value {
    const ones = g.constant(`ones[${size}]`, 'float32', [size], new Float32Array(size).fill(1));
    return g.op('RMSNormalization', [x, ones], { epsilon: { float: architecture.normEpsilon } });
  }

  function norm(x: Value, module: string): Value {
    return g.op('Mul', [normalised(x, architecture.hidden), vectors.get(`${module}.weight`)!]);
  }

  function rotated(x: Value, layer: number, kind: 'q' | 'k'): Value {
    const attention = `layers.${layer}.self_attn`;
    let y = g.reshape(linear(x, `${attention}.${kind}_proj`), 0, -1, headSize);
    if (architecture.headNorms) {
      y = g.op('Mul', [normalised(y, headSize), g.reshape(vectors.get(`${attention}.${kind}_norm.weight`)!, 0, 1, -1)]);
    }
    if (architecture.attention[layer].rope === undefined) return y;
    const partners = Int32Array.from({ length: headSize }, (_, index) => (index + headSize / 2) % headSize);
    const swapped = g.op('Gather', [y, g.constant('partners', 'int32', [headSize], partners)], { axis: 2 });
    return g.op('Add', [g.op('Mul', [y, cos]), g.op('Mul', [swapped, sin])]);
  }

  const grown: Value[] = [];
  function attend(x: Value, layer: number): Value {
    const attention = `layers.${layer}.self_attn`;
    const inLanes = (value: Value, ...perm: number[]): Value =>
      g.op('Transpose', [g.op('Reshape', [value, grid])], { perm });
    const scaled = g.op('Mul', [rotated(x, layer, 'q'), g.float(headSize ** -0.5)]);
    const queries = g.reshape(inLanes(scaled, 0, 2, 1, 3), 0, 0, -1, headSize);
    const keys = g.op('Concat', [cache[2 * layer], inLanes(rotated(x, layer, 'k'), 0, 2, 3, 1)], { axis: 3 });
    const added = inLanes(linear(x, `${attention}.v_proj`), 0, 2, 1, 3);
    const values = g.op('Concat', [cache[2 * layer + 1], added], { axis: 2 });
    grown.push(keys, values);
    const shares = g.op('Softmax', [g.op('Add', [g.op('MatMul', [queries, keys]), mask])]);
    const blended = g.reshape(g.op('MatMul', [shares, values]), 0, 0, -1, (heads / keyValueHeads) * headSize);
    const flat = g.reshape(g.op('Transpose', [blended], { perm: [0, 2, 1, 3] }), -1, heads * headSize);
    return linear(flat, `${attention}.o_proj`);
  }

  function feedForward(x: Value, mlp: string): Value {
    const gate = linear(x, `${mlp}.gate_proj`);
    const opened = g.op('Mul', [gate, g.op('Sigmoid', [gate])]);
    return linear(g.op('Mul', [opened, linear(x, `${mlp}.up_proj`)]), `${mlp}.down_proj`);
  }

  let x = embed();
  for (let index = 0; index < architecture.layers; index++) {
    const layer = `layers.${index}`;
    x = g.op('Add', [x, attend(norm(x, `${layer}.input_layernorm`), index)]);
    x = g.op('Add', [x, feedForward(norm(x, `${layer}.post_attention_layernorm`), `${layer}.mlp`)]);
  }
  const reads = ofStep('reads', 'int32');
  const read = (rows: Value): Value => g.op('Gather', [rows, reads]);
  const logits = linear(
    read(norm(x, 'norm')),
    architecture.tied ? 'embed_tokens' : 'lm_head',
    factorMix && read(factorMix),
  );
  return {
    cache: grown,
    logits,
    shownLogits: columns(logits, g.ints(0), ofStep('shown', 'int64')),
  };
}
