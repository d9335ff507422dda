// The three graphs of the CPU engine. A layer is two of them, between which its keys and values go into the cache.
//
// Weights are inputs, which ONNX Runtime reads in place. So a new mean costs nothing, every layer runs on the same
// graphs, and no model is too large for a graph. Tokens form one flat list, whatever member and prompt each belongs
// to, so that a matrix is applied once and to no padding. Only attention groups them, into the lanes of the cache.
import type { Architecture } from './architecture.js';
import { Graph, type Value } from './onnx.js';
import { productsOf, type MatrixForm } from './products.js';

/** What a graph is built for. Tensors are named as within their layer. */
export interface Layout {
  /** Which tensors differ between members. */
  variation: 'none' | 'vectors' | 'all';
  forms: Record<string, MatrixForm>;
}

/** From a layer's input `x` to its queries, keys and values. */
export function projectionGraph(architecture: Architecture, layout: Layout, rotates: boolean): Graph {
  const { hidden, heads, keyValueHeads, headSize } = architecture;
  const { g, norm, linearsOf } = parts(architecture, layout);
  const linear = linearsOf(norm(g.input('x'), 'input_layernorm.weight', [-1, hidden]), hidden);
  const rotated = (kind: 'q' | 'k', count: number): Value => {
    let y = linear(`self_attn.${kind}_proj`, count * headSize);
    if (architecture.headNorms) {
      y = norm(g.reshape(y, -1, count, headSize), `self_attn.${kind}_norm.weight`, [-1, 1, headSize]);
    }
    const flat = g.reshape(y, 1, -1, count * headSize);
    return rotates ? g.op('RotaryEmbedding', [flat, g.input('cos'), g.input('sin')], { num_heads: count }) : flat;
  };
  g.output('queries', rotated('q', heads));
  g.output('keys', rotated('k', keyValueHeads));
  g.output('values', linear('self_attn.v_proj', keyValueHeads * headSize));
  return g;
}

/** From a layer's input `x` and its queries to its output. The cache is only read. */
export function attentionGraph(architecture: Architecture, layout: Layout): Graph {
  const { hidden, intermediate, heads, keyValueHeads, headSize } = architecture;
  const { g, norm, linearsOf } = parts(architecture, layout);
  // The query heads of a key-value head count as so many more tokens, so that its cache is read once for them all.
  const gathered = (value: Value, indices: string): Value =>
    g.op('Gather', [g.reshape(value, -1, (heads / keyValueHeads) * headSize), g.input(indices, 'int32')]);
  const queries = g.reshape(gathered(g.input('queries'), 'toLanes'), 0, 0, -1, headSize);
  const blended = g.op('Attention', [queries, g.input('keys'), g.input('values'), g.input('mask')]);
  const attended = g.reshape(gathered(blended, 'fromLanes'), -1, heads * headSize);
  const x = linearsOf(attended, heads * headSize)('self_attn.o_proj', hidden, g.input('x'));

  const linear = linearsOf(norm(x, 'post_attention_layernorm.weight', [-1, hidden]), hidden);
  const gate = g.op('QuickGelu', [linear('mlp.gate_proj', intermediate)], { alpha: { float: 1 } }); // SiLU
  g.output(
    'y',
    linearsOf(g.op('Mul', [gate, linear('mlp.up_proj', intermediate)]), intermediate)('mlp.down_proj', hidden, x),
  );
  return g;
}

/** From the last layer's output to predictions. `scoresTargets` adds the log-probability of given tokens. */
export function headGraph(architecture: Architecture, layout: Layout, scoresTargets: boolean): Graph {
  const { g, norm, linearsOf } = parts(architecture, layout);
  const { hidden } = architecture;
  const linear = linearsOf(norm(g.input('x'), 'norm.weight', [-1, hidden]), hidden);
  const logits = linear(architecture.tied ? 'embed_tokens' : 'lm_head', architecture.vocabulary);
  g.output('logits', logits);
  g.output('likeliest', g.op('ArgMax', [logits], { axis: 1 }), 'int64');
  if (scoresTargets) {
    const targets = g.input('targets', 'int32');
    g.output('logProbability', g.op('GatherElements', [g.op('LogSoftmax', [logits]), targets], { axis: 1 }));
  }
  return g;
}

interface Parts {
  g: Graph;
  /** `shape` lines up a gain for each token with `x`. */
  norm(x: Value, gain: string, shape: number[]): Value;
  /** The modules that can be applied to `x`, [tokens, width]. */
  linearsOf(x: Value, width: number): (module: string, outputs: number, residual?: Value) => Value;
}

/** `mix` is [tokens, directions], how far each token's member lies along each. `factorMix` repeats that for each rank. */
function parts({ normEpsilon, biased }: Architecture, { variation, forms }: Layout): Parts {
  const g = new Graph(26);
  /** [size], or [tokens, size] where members differ. */
  const vector = (name: string): Value =>
    variation === 'none' ? g.input(name) : g.op('Gemm', [g.input('mix'), g.input(`${name}:noise`), g.input(name)]);
  return {
    g,
    norm(x, name, shape) {
      const normalised = (gain: Value): Value =>
        g.op('RMSNormalization', [x, gain], { epsilon: { float: normEpsilon } });
      if (variation === 'none') return normalised(g.input(name));
      // Twice as fast as the operator is with a gain for each token.
      const size = shape[shape.length - 1];
      const ones = g.constant(`ones${size}`, 'float32', [size], new Float32Array(size).fill(1));
      return g.op('Mul', [normalised(ones), g.reshape(vector(name), ...shape)]);
    },
    linearsOf(x, width) {
      const product = productsOf(g, x, width);
      return (module, outputs, residual) => {
        const name = `${module}.weight`;
        const bias = biased.some((name) => module.endsWith(name)) ? vector(`${module}.bias`) : undefined;
        const y = product(
          name,
          forms[name],
          outputs,
          bias && residual ? g.op('Add', [residual, bias]) : (bias ?? residual),
        );
        if (variation !== 'all') return y;
        // Added on the fly: adding noise to the weights and subtracting it again would leave rounding drift.
        const projected = g.op('Gemm', [x, g.input(`${name}:right`)], { transB: 1 });
        return g.op('Gemm', [g.op('Mul', [projected, g.input('factorMix')]), g.input(`${name}:left`), y]);
      };
    },
  };
}
