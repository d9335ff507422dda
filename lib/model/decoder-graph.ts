// Builds the graph for one step of the decoder.
//
// Weights are inputs, which ONNX Runtime reads in place: a new mean costs nothing, and is held once.
// A step's tokens form one flat list, whatever member and prompt each belongs to, so that each matrix is applied
// once and to no padding. Only attention groups them, into the lanes of the key-value cache.
import type { Architecture } from './architecture.js';
import { Graph, type Value } from './onnx.js';

/** Which tensors differ between the members of a step. */
export type Variation = 'none' | 'vectors' | 'all';

/** What belongs to the tokens that flow through a layer: all of the step's, or only those whose output is read. */
interface Rows {
  /** [tokens, directions]: how far each token's member lies along each direction. */
  mix(): Value;
  /** [tokens, directions × rank]: the same, repeated for each factor. */
  factorMix(): Value;
  /** [tokens × key-value heads]: where each token's attention output lies among the lanes. */
  fromLanes(): Value;
}

export function decoderGraph(architecture: Architecture, variation: Variation): Uint8Array {
  const { layers, heads, keyValueHeads, headSize } = architecture;
  const g = new Graph();
  const groupSize = (heads / keyValueHeads) * headSize;
  const gemm = (a: Value, b: Value, addend?: Value, transB = 0): Value =>
    g.op('Gemm', addend ? [a, b, addend] : [a, b], { transB });

  /** [size], or [tokens, size] where members differ. */
  function vector(name: string, rows: Rows): Value {
    return variation === 'none' ? g.input(name) : gemm(rows.mix(), g.input(`${name}:noise`), g.input(name));
  }

  /** Added on the fly: adding noise to the weights and subtracting it again would leave rounding drift. */
  function lowRankTerm(projected: Value /* [tokens, factors] */, factor: Value, rows: Rows, addend?: Value): Value {
    return gemm(g.op('Mul', [projected, rows.factorMix()]), factor, addend);
  }

  function linear(x: Value, module: string, rows: Rows, residual?: Value): Value {
    const name = `${module}.weight`;
    let addend = residual;
    if (architecture.biased.some((biased) => module.endsWith(biased))) {
      const bias = vector(`${module}.bias`, rows);
      addend = addend ? g.op('Add', [addend, bias]) : bias;
    }
    if (variation === 'all') {
      addend = lowRankTerm(gemm(x, g.input(`${name}:right`), undefined, 1), g.input(`${name}:left`), rows, addend);
    }
    return gemm(x, g.input(name), addend, 1);
  }

  function embed(rows: Rows): Value {
    const name = 'embed_tokens.weight';
    const tokens = g.input('tokens', 'int32');
    const x = g.op('Gather', [g.input(name), tokens]);
    if (variation !== 'all') return x;
    const left = g.op('Transpose', [g.op('Gather', [g.input(`${name}:left`), tokens], { axis: 1 })]);
    return lowRankTerm(left, g.input(`${name}:right`), rows, x);
  }

  function norm(x: Value, gain: Value): Value {
    return g.op('RMSNormalization', [x, gain], { epsilon: { float: architecture.normEpsilon } });
  }

  /** Queries or keys, [1, tokens, count × headSize]. */
  function rotated(x: Value, attention: string, kind: 'q' | 'k', count: number, rows: Rows): Value {
    let y = linear(x, `${attention}.${kind}_proj`, rows);
    if (architecture.headNorms) {
      const gain = g.reshape(vector(`${attention}.${kind}_norm.weight`, rows), -1, 1, headSize);
      y = norm(g.reshape(y, -1, count, headSize), gain);
    }
    const flat = g.reshape(y, 1, -1, count * headSize);
    return g.op('RotaryEmbedding', [flat, g.input('cos'), g.input('sin')], { num_heads: count });
  }

  /** The cache is only read. The new keys and values are attended to beside it, and returned for the caller to store. */
  function attend(x: Value, layer: number, rows: Rows, kept: Rows): Value {
    const attention = `layers.${layer}.self_attn`;
    /** [lanes, key-value heads, width, size] */
    const inLanes = (value: Value, size: number): Value =>
      g.op('Gather', [g.reshape(value, -1, size), g.input('toLanes', 'int32')]);
    const queries = g.reshape(inLanes(rotated(x, attention, 'q', heads, rows), groupSize), 0, 0, -1, headSize);
    const keys = inLanes(rotated(x, attention, 'k', keyValueHeads, rows), headSize);
    const values = inLanes(linear(x, `${attention}.v_proj`, rows), headSize);
    g.output(`new:${2 * layer}`, keys);
    g.output(`new:${2 * layer + 1}`, values);

    const match = (against: Value): Value =>
      g.op('FusedMatMul', [queries, against], { transB: 1, alpha: { float: headSize ** -0.5 } });
    const scores = g.op('Concat', [match(g.input(`past:${2 * layer}`)), match(keys)], { axis: 3 });
    const shares = g.op('Softmax', [g.op('Add', [scores, g.input('mask')])]);
    const [onPast, onNew] = g.split(shares, 3, g.input('spans', 'int64'));
    const blended = g.op('Add', [
      g.op('MatMul', [onPast, g.input(`past:${2 * layer + 1}`)]),
      g.op('MatMul', [onNew, values]),
    ]);
    return g.reshape(g.op('Gather', [g.reshape(blended, -1, groupSize), kept.fromLanes()]), -1, heads * headSize);
  }

  function feedForward(x: Value, layer: string, rows: Rows): Value {
    const y = norm(x, vector(`${layer}.post_attention_layernorm.weight`, rows));
    const gate = g.op('QuickGelu', [linear(y, `${layer}.mlp.gate_proj`, rows)], { alpha: { float: 1 } }); // SiLU
    return linear(g.op('Mul', [gate, linear(y, `${layer}.mlp.up_proj`, rows)]), `${layer}.mlp.down_proj`, rows, x);
  }

  const rowsOf = (group: string): Rows => ({
    mix: () => g.input(`${group}:mix`),
    factorMix: () => g.input(`${group}:factorMix`),
    fromLanes: () => g.input(`${group}:fromLanes`, 'int32'),
  });
  const all = rowsOf('all');
  const read = rowsOf('read');

  let x = embed(all);
  for (let index = 0; index < layers; index++) {
    const layer = `layers.${index}`;
    // After the last attention, only the tokens whose output is read matter.
    const kept = index === layers - 1 ? read : all;
    const attended = attend(norm(x, vector(`${layer}.input_layernorm.weight`, all)), index, all, kept);
    if (kept === read) x = g.op('Gather', [x, g.input('read', 'int32')]);
    x = feedForward(linear(attended, `${layer}.self_attn.o_proj`, kept, x), layer, kept);
  }
  const last = norm(x, vector('norm.weight', read));
  const logits = linear(last, architecture.tied ? 'embed_tokens' : 'lm_head', read);
  g.output('logits', logits);
  g.output('likeliest', g.op('ArgMax', [logits], { axis: 1 }), 'int64');
  const targets = g.input('targets', 'int32');
  g.output('logProbability', g.op('GatherElements', [g.op('LogSoftmax', [logits]), targets], { axis: 1 }));
  return g.encode();
}
