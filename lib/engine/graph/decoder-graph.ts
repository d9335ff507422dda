// The transformer, for every device. Weights and the cache are inputs, and the cache is written in place.
//
// A step's tokens form one flat list, whatever member and prompt each belongs to, so a matrix is applied once and to no
// padding. Only attention groups them, as attention-layout.ts says.
import { tensorSpecs, type Architecture } from '../../model/architecture.js';
import { normalNoise } from '../normals.js';
import type { ExtraOutputs } from '../requests.js';
import type { Backend } from '../runtime/backends.js';
import type { Graph, Value } from '../runtime/graph.js';
import { maskName } from './attention-layout.js';
import { castIfNeeded, lookUp, product, type MatrixForm, type ProductOptions } from './products.js';

/** All that a graph depends on, beside the architecture. */
export interface Variant extends ProductOptions, Pick<Backend, 'hasAttention' | 'hasLogSoftmax'> {
  /** Of each matrix, and of the table that tokens are looked up in, `embedding`. */
  forms: Record<string, MatrixForm>;
  /** The tensors that differ between members. */
  varied: string[];
  /** The matrices whose outputs get noise. */
  shifted: string[];
  /** The matrices whose input activations are returned. */
  captured: string[];
}

/** The layers `from` up to `to`. */
export interface Stage {
  from: number;
  to: number;
}

export type HeadOutput = 'likeliest' | 'logProbability';

/**
 * Real models pass float16's limit of 65,504 in the residual stream and inside the MLP. So in half precision those
 * carry these factors, which the products apply for free and the norms cancel.
 */
const HALF_SCALES = { residual: 1 / 64, inner: 1 / 16 };
/** The projection of an activation on a random factor can overflow float16 too, so it is scaled down and up again. */
const PROJECTION_SCALE = 1 / 16;
/** What a mask adds to the score of a masked token. */
const MASKED_SCORE = { float32: -1e30, float16: -6e4 };

export class DecoderGraph {
  private readonly scales: typeof HALF_SCALES;
  private readonly shapes: Map<string, number[]>;
  /** Set in the last layer, where only some rows are computed further: the input that lists them. */
  private keptRows?: Value;

  constructor(
    private readonly g: Graph,
    private readonly architecture: Architecture,
    private readonly variant: Variant,
  ) {
    this.scales = variant.type === 'float16' ? HALF_SCALES : { residual: 1, inner: 1 };
    this.shapes = new Map(tensorSpecs(architecture).map(({ name, shape }) => [name, shape]));
  }

  /** A stage that ends early leaves its output in `residuals`, for the next. The last gives `hidden`, for the head. */
  stage({ from, to }: Stage): void {
    const { g, architecture } = this;
    const { type } = this.variant;
    const { outputNorms, layers } = architecture;
    let x = from === 0 ? this.embed() : this.gather(g.input('residuals', type), 'sources');
    for (let index = from; index < to; index++) {
      const layer = `layers.${index}`;
      let attended = this.attention(this.norm(x, `${layer}.input_layernorm`, this.scales.residual), index);
      if (index === layers - 1) {
        // The rest of the last layer matters only for tokens whose prediction is read.
        [x, attended] = [this.gather(x, 'reads'), this.gather(attended, 'reads')];
        this.keptRows = 'reads';
      }
      x = this.addResidual(x, attended, 1, `${layer}.self_attn.o_proj`, `${layer}.post_attention_layernorm`);
      const before = `${layer}.${outputNorms ? 'pre_feedforward' : 'post_attention'}_layernorm`;
      const inner = this.gatedMlp(this.norm(x, before, this.scales.residual), `${layer}.mlp`);
      x = this.addResidual(
        x,
        inner,
        this.scales.inner,
        `${layer}.mlp.down_proj`,
        `${layer}.post_feedforward_layernorm`,
      );
    }
    if (to < layers) return void this.scatter('residuals', x);
    g.output('hidden', x, type);
    if (this.variant.captured.length > 0) this.capture('hidden', x, this.scales.residual);
  }

  /** `picked` is each row's log-probability of its target. With `likeliest` it is a logit, which shows an overflow. */
  head(output: HeadOutput, wanted: Pick<ExtraOutputs, 'logits' | 'top'>): void {
    const { g, architecture } = this;
    const { type } = this.variant;
    const x = this.norm(this.gather(g.input('hidden', type), 'rows'), 'norm', this.scales.residual);
    const logits = this.linear(x, architecture.tied ? 'embed_tokens' : 'lm_head');
    const wide = (value: Value): Value => castIfNeeded(g, value, type, 'float32');
    const picked = (values: Value): Value => g.op('GatherElements', [values, g.input('targets', 'int32')], { axis: 1 });
    if (wanted.logits) g.output('logits', wide(logits));
    if (wanted.top) {
      const [values, tokens] = g.opWithOutputs(2, 'TopK', [logits, g.ints(wanted.top)]);
      g.output('topLogits', wide(values));
      g.output('topTokens', tokens, 'int64');
    }
    if (output === 'likeliest') g.output('likeliest', g.op('ArgMax', [logits], { axis: 1, keepdims: 0 }), 'int64');
    g.output('picked', output === 'likeliest' ? wide(picked(logits)) : picked(this.logSoftmax(wide(logits))));
  }

  private logSoftmax(logits: Value): Value {
    const { g } = this;
    if (this.variant.hasLogSoftmax) return g.op('LogSoftmax', [logits]);
    const lowered = g.op('Sub', [logits, g.op('ReduceMax', [logits, g.ints(1)])]);
    return g.op('Sub', [lowered, g.op('Log', [g.op('ReduceSum', [g.op('Exp', [lowered]), g.ints(1)])])]);
  }

  private embed(): Value {
    const { g, variant } = this;
    const [name, form] = ['embed_tokens.weight', variant.forms.embedding];
    let x = lookUp(g, g.input('embedding', form), form, g.input('tokens', 'int32'));
    if (variant.varied.includes(name)) {
      const left = g.op('Transpose', [
        g.op('Gather', [g.input(`${name}:left`), g.input('tokens', 'int32')], { axis: 1 }),
      ]);
      x = g.op('Gemm', [g.op('Mul', [left, this.ofMembers(g.input('mix'))]), g.input(`${name}:right`), x]);
    }
    return this.toGraphType(this.scaled(x, this.architecture.embeddingScale * this.scales.residual));
  }

  private attention(x: Value, layer: number): Value {
    const { g, variant } = this;
    const { heads, keyValueHeads, headSize, attention } = this.architecture;
    const module = `layers.${layer}.self_attn`;
    const width = keyValueHeads * headSize;
    const regrouped = (value: Value, order: string): Value => this.gather(g.reshape(value, -1, headSize), order);
    const queries = g.reshape(regrouped(this.projectWithRope(x, layer, 'q', heads), 'toGroups'), 0, 0, width);
    const keys = this.gather(
      this.scatter(`${layer}.keys`, this.projectWithRope(x, layer, 'k', keyValueHeads)),
      'keySlots',
    );
    const values = this.gather(this.scatter(`${layer}.values`, this.linear(x, `${module}.v_proj`)), 'keySlots');

    const [visible, masked] = [0, MASKED_SCORE[variant.type]].map((value) => this.toGraphType(g.float(value)));
    const mask = this.gather(
      g.op('Where', [g.input(maskName(attention[layer].window), 'bool'), visible, masked]),
      'maskRows',
    );
    return g.reshape(
      regrouped(this.scaledDotProductAttention(queries, keys, values, mask), 'fromGroups'),
      -1,
      heads * headSize,
    );
  }

  /** All but the mask are [groups, tokens, key-value heads × head size]. */
  private scaledDotProductAttention(queries: Value, keys: Value, values: Value, mask: Value): Value {
    const { g } = this;
    const { keyValueHeads: heads, headSize, attentionScale } = this.architecture;
    if (this.variant.hasAttention) {
      const attributes = { q_num_heads: heads, kv_num_heads: heads, scale: { float: attentionScale } };
      return g.op('Attention', [queries, keys, values, mask], attributes);
    }
    const byHead = (x: Value, ...perm: number[]): Value =>
      g.op('Transpose', [g.reshape(x, 0, 0, heads, headSize)], { perm });
    const scaled = g.op('Mul', [queries, this.toGraphType(g.float(attentionScale))]);
    const scores = g.op('MatMul', [byHead(scaled, 0, 2, 1, 3), byHead(keys, 0, 2, 3, 1)]);
    const probabilities = g.op('Softmax', [g.op('Add', [scores, mask])]);
    return g.op('Transpose', [g.op('MatMul', [probabilities, byHead(values, 0, 2, 1, 3)])], { perm: [0, 2, 1, 3] });
  }

  private projectWithRope(x: Value, layer: number, kind: 'q' | 'k', heads: number): Value {
    const { g } = this;
    const { headSize, headNorms, attention, ropes } = this.architecture;
    const module = `layers.${layer}.self_attn.${kind}`;
    let y = this.linear(x, `${module}_proj`);
    if (headNorms) y = this.norm(g.reshape(y, -1, heads, headSize), `${module}_norm`, 1, [-1, 1, headSize]);
    const { rope } = attention[layer];
    if (rope !== undefined) {
      const tables = ['cos', 'sin'].map((name) => this.toGraphType(g.input(`${name} ${rope}`)));
      y = g.op(
        'microsoft.RotaryEmbedding',
        [g.reshape(y, -1, 1, heads * headSize), g.input('positions', 'int64'), ...tables],
        {
          num_heads: heads,
          rotary_embedding_dim: 2 * ropes[rope].frequencies.length,
        },
      );
    }
    return g.reshape(y, -1, heads * headSize);
  }

  private gatedMlp(x: Value, mlp: string): Value {
    const { g } = this;
    const gate = this.linear(x, `${mlp}.gate_proj`);
    const activated =
      this.architecture.activation === 'silu'
        ? g.op('microsoft.QuickGelu', [gate], { alpha: { float: 1 } })
        : g.op('microsoft.FastGelu', [gate]);
    return g.op('Mul', [activated, this.linear(x, `${mlp}.up_proj`, 1, this.scales.inner)]);
  }

  /** The residual stream plus a module's output for `x`. */
  private addResidual(stream: Value, x: Value, scale: number, module: string, outputNorm: string): Value {
    const { residual } = this.scales;
    if (!this.architecture.outputNorms) return this.linear(x, module, scale, residual, stream);
    const y = this.norm(this.linear(x, module, scale, residual), outputNorm, residual, undefined, residual);
    return this.g.op('Add', [stream, y]);
  }

  /** `x` carries the factor `from`, and the result and the addend carry `to`. */
  private linear(x: Value, module: string, from = 1, to = 1, addend?: Value): Value {
    const { g, variant } = this;
    const name = `${module}.weight`;
    const add = (term: Value): void => void (addend = addend ? g.op('Add', [addend, term]) : term);
    if (this.architecture.biased.some((biased) => module.endsWith(biased))) {
      add(this.toGraphType(this.scaled(this.vector(`${module}.bias`), to)));
    }
    if (variant.shifted.includes(name)) {
      const [rows, columns] = [this.ofRows(g.input('rowKeys', 'int32')), g.input(`${name}:columns`, 'int32')];
      const scales = g.op('Mul', [this.ofRows(g.input('rowScales')), this.scaled(g.input(`${name}:deviation`), to)]);
      add(this.toGraphType(normalNoise(g, this.shapes.get(name)![0], rows, columns, scales)));
    }
    if (variant.captured.includes(name)) this.capture(name, x, from);
    const matrix = { name, form: variant.forms[name], shape: this.shapes.get(name)! };
    const y = product(g, variant, x, matrix, to / from, addend);
    if (!variant.varied.includes(name)) return y;
    const [left, right] = ['left', 'right'].map((side) => this.toGraphType(g.input(`${name}:${side}`)));
    const projected = g.op('Gemm', [x, right], { transB: 1, alpha: { float: PROJECTION_SCALE } });
    const amounts = g.op('Mul', [projected, this.ofMembers(this.toGraphType(g.input('mix')))]);
    return g.op('Gemm', [amounts, left, y], { alpha: { float: to / from / PROJECTION_SCALE } });
  }

  /** `x` carries the factor `from`, and the result `to`. `shape` lines up a gain for each token with `x`. */
  private norm(x: Value, module: string, from: number, shape?: number[], to = 1): Value {
    const { g } = this;
    const { normEpsilon, gainOffset } = this.architecture;
    const name = `${module}.weight`;
    const normalised = (gain: Value): Value =>
      g.op('RMSNormalization', [x, gain], { epsilon: { float: normEpsilon * from ** 2 } });
    const offset = (weight: Value): Value => (gainOffset ? g.op('Add', [weight, g.float(gainOffset)]) : weight);
    const gain = (weight: Value): Value => this.toGraphType(this.scaled(offset(weight), to));
    if (!this.variant.varied.includes(name)) return normalised(gain(g.input(name)));
    // The operator takes one gain for all tokens.
    const [size] = this.shapes.get(name)!;
    const ones = g.constant(`ones[${size}]`, { type: 'float32', shape: [size], data: new Float32Array(size).fill(1) });
    const gains = this.ofMembers(gain(this.members(name)));
    return g.op('Mul', [normalised(this.toGraphType(ones)), shape ? g.reshape(gains, ...shape) : gains]);
  }

  /** Returns the chosen rows of `x`, without the factor `from` that it carries. */
  private capture(name: string, x: Value, from: number): void {
    const rows = this.gather(x, this.keptRows ? 'capturedReads' : 'captured');
    this.g.output(`${name}:inputs`, this.scaled(castIfNeeded(this.g, rows, this.variant.type, 'float32'), 1 / from));
  }

  /** [size], or [tokens, size] where members differ. */
  private vector(name: string): Value {
    return this.variant.varied.includes(name) ? this.ofMembers(this.members(name)) : this.g.input(name);
  }

  /** [members, size] */
  private members(name: string): Value {
    return this.g.op('Add', [this.g.input(name), this.g.input(`${name}:offsets`)]);
  }

  /** Each token's row of a table that has one for each member. */
  private ofMembers(table: Value): Value {
    return this.g.op('Gather', [table, this.ofRows(this.g.input('members', 'int32'))]);
  }

  private ofRows(value: Value): Value {
    return this.keptRows ? this.gather(value, this.keptRows) : value;
  }

  /** Writes the tokens' rows into their slots of a table, and gives the table. */
  private scatter(table: string, rows: Value): Value {
    const { g } = this;
    const { type } = this.variant;
    return g.output(`${table}:out`, g.op('ScatterND', [g.input(table, type), g.input('slots', 'int64'), rows]), type);
  }

  private gather(table: Value, indices: string): Value {
    return this.g.op('Gather', [table, this.g.input(indices, 'int32')]);
  }

  private scaled(value: Value, factor: number): Value {
    return factor === 1 ? value : this.g.op('Mul', [value, this.g.float(factor)]);
  }

  /** From float32 to the graph's own type. */
  private toGraphType(value: Value): Value {
    return castIfNeeded(this.g, value, 'float32', this.variant.type);
  }
}
