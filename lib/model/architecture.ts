// Reads a checkpoint's config.json, and lists the tensors that its text decoder needs.
import { z } from 'zod';
import { InputError } from '../errors.js';

export const MODEL_TYPES = ['llama', 'qwen2', 'qwen3', 'qwen2_5_vl', 'smollm3'] as const;

export interface Architecture {
  layers: number;
  hidden: number;
  intermediate: number;
  heads: number;
  keyValueHeads: number;
  headSize: number;
  vocabulary: number;
  contextWindow: number;
  normEpsilon: number;
  /** Radians per position, for each of a head's `headSize / 2` pairs. */
  ropeFrequencies: number[];
  /** The layers whose queries and keys are not rotated, and so carry no position. */
  unrotated: number[];
  /** Whether the embedding is also the output matrix. */
  tied: boolean;
  /** Whether queries and keys are normalised head by head. */
  headNorms: boolean;
  /** The projections that have a bias, such as `q_proj`. */
  biased: string[];
  /** Whether the checkpoint says that its weights have 16 bits. */
  isHalf: boolean;
}

/** Names are the checkpoint's, without the prefix that differs between model classes. */
export interface TensorSpec {
  name: string;
  /** `[out, in]` for a matrix, `[size]` for a norm's gain or a bias. */
  shape: number[];
}

const DEFAULT_THETAS: Record<string, number> = { qwen2_5_vl: 1e6, smollm3: 2e6 };

const count = z.int().positive();
const ropeSchema = z.object({
  rope_type: z.string().optional(),
  type: z.string().optional(),
  rope_theta: z.number().optional(),
  factor: z.number().default(8),
  low_freq_factor: z.number().default(1),
  high_freq_factor: z.number().default(4),
  original_max_position_embeddings: z.number().default(8192),
});
const configSchema = z.object({
  num_hidden_layers: count,
  hidden_size: count,
  intermediate_size: count,
  num_attention_heads: count,
  num_key_value_heads: count.nullish(),
  head_dim: count.nullish(),
  vocab_size: count,
  max_position_embeddings: count,
  rms_norm_eps: z.number().default(1e-6),
  hidden_act: z.literal('silu', 'only "silu" is supported').optional(),
  use_sliding_window: z.literal(false, 'sliding-window attention is not supported').nullish(),
  partial_rotary_factor: z.literal(1, 'partial rotary embeddings are not supported').nullish(),
  quantization_config: z.null('quantised checkpoints are not supported').optional(),
  tie_word_embeddings: z.boolean().default(false),
  attention_bias: z.boolean().default(false),
  mlp_bias: z.boolean().default(false),
  no_rope_layers: z.array(z.coerce.boolean()).nullish(),
  no_rope_layer_interval: count.default(4),
  rope_theta: z.number().optional(),
  rope_scaling: ropeSchema.nullish(),
  rope_parameters: ropeSchema.nullish(),
});
type Config = z.infer<typeof configSchema>;

export function readArchitecture(json: Record<string, unknown>, model: string): Architecture {
  const type = MODEL_TYPES.find((name) => name === json.model_type);
  if (!type) {
    const classes = Array.isArray(json.architectures) ? ` (${json.architectures.join(', ')})` : '';
    throw new InputError(
      `${model} has the architecture "${json.model_type}"${classes}. Skerry runs: ${MODEL_TYPES.join(', ')}.`,
    );
  }
  const text = json.text_config as Record<string, unknown> | undefined;
  const tied = (json.tie_word_embeddings ?? type === 'smollm3') || text?.tie_word_embeddings;
  const parsed = configSchema.safeParse({ ...json, ...text, tie_word_embeddings: Boolean(tied) });
  if (!parsed.success) {
    const [{ path, message }] = parsed.error.issues;
    throw new InputError(`Cannot run ${model}, because of ${path.join('.')} in its config.json: ${message}.`);
  }
  const config = parsed.data;
  const headSize = config.head_dim ?? (type === 'qwen3' ? 128 : config.hidden_size / config.num_attention_heads);
  return {
    layers: config.num_hidden_layers,
    hidden: config.hidden_size,
    intermediate: config.intermediate_size,
    heads: config.num_attention_heads,
    keyValueHeads: config.num_key_value_heads ?? config.num_attention_heads,
    headSize,
    vocabulary: config.vocab_size,
    contextWindow: config.max_position_embeddings,
    normEpsilon: config.rms_norm_eps,
    ropeFrequencies: ropeFrequencies(config, headSize, DEFAULT_THETAS[type] ?? 1e4, model),
    unrotated: type === 'smollm3' ? unrotatedLayers(config) : [],
    tied: config.tie_word_embeddings,
    headNorms: type === 'qwen3',
    isHalf: /float16$/.test(String(json.dtype ?? json.torch_dtype)),
    biased: type.startsWith('qwen2')
      ? ['q_proj', 'k_proj', 'v_proj']
      : [
          ...(config.attention_bias ? ['q_proj', 'k_proj', 'v_proj', 'o_proj'] : []),
          ...(config.mlp_bias ? ['gate_proj', 'up_proj', 'down_proj'] : []),
        ],
  };
}

/** Despite its name, `no_rope_layers` is true for a layer that is rotated. */
function unrotatedLayers({ num_hidden_layers, no_rope_layers, no_rope_layer_interval }: Config): number[] {
  const isRotated = (layer: number): boolean => no_rope_layers?.[layer] ?? (layer + 1) % no_rope_layer_interval !== 0;
  return [...Array(num_hidden_layers).keys()].filter((layer) => !isRotated(layer));
}

function ropeFrequencies(config: Config, headSize: number, defaultTheta: number, model: string): number[] {
  const rope = config.rope_scaling ?? config.rope_parameters ?? ropeSchema.parse({});
  const theta = rope.rope_theta ?? config.rope_theta ?? defaultTheta;
  const plain = Array.from({ length: headSize / 2 }, (_, pair) => theta ** ((-2 * pair) / headSize));
  const type = rope.rope_type ?? rope.type ?? 'default';
  // On text, the three axes of multimodal rope hold the same position, which makes it the plain kind.
  if (type === 'default' || type === 'mrope') return plain;
  if (type !== 'llama3') throw new InputError(`${model} uses "${type}" rope scaling. Skerry runs only "llama3".`);
  return plain.map((frequency) => {
    const turns = (rope.original_max_position_embeddings * frequency) / (2 * Math.PI);
    const ramp = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
    const kept = Math.min(1, Math.max(0, ramp));
    return frequency * (kept + (1 - kept) / rope.factor);
  });
}

export function tensorSpecs(architecture: Architecture): TensorSpec[] {
  const { hidden, intermediate, headSize, vocabulary } = architecture;
  const queries = architecture.heads * headSize;
  const keys = architecture.keyValueHeads * headSize;
  const specs: TensorSpec[] = [];
  const add = (module: string, ...shape: number[]): void => {
    specs.push({ name: `${module}.weight`, shape });
    if (architecture.biased.some((name) => module.endsWith(name))) {
      specs.push({ name: `${module}.bias`, shape: [shape[0]] });
    }
  };
  add('embed_tokens', vocabulary, hidden);
  for (let index = 0; index < architecture.layers; index++) {
    const layer = `layers.${index}`;
    add(`${layer}.input_layernorm`, hidden);
    add(`${layer}.self_attn.q_proj`, queries, hidden);
    add(`${layer}.self_attn.k_proj`, keys, hidden);
    add(`${layer}.self_attn.v_proj`, keys, hidden);
    if (architecture.headNorms) {
      add(`${layer}.self_attn.q_norm`, headSize);
      add(`${layer}.self_attn.k_norm`, headSize);
    }
    add(`${layer}.self_attn.o_proj`, hidden, queries);
    add(`${layer}.post_attention_layernorm`, hidden);
    add(`${layer}.mlp.gate_proj`, intermediate, hidden);
    add(`${layer}.mlp.up_proj`, intermediate, hidden);
    add(`${layer}.mlp.down_proj`, hidden, intermediate);
  }
  add('norm', hidden);
  if (!architecture.tied) add('lm_head', vocabulary, hidden);
  return specs;
}

export function layerOf(name: string): number | undefined {
  return name.startsWith('layers.') ? parseInt(name.slice('layers.'.length)) : undefined;
}

export function isMatrix({ shape }: TensorSpec): boolean {
  return shape.length === 2;
}

export function elementCount(shape: readonly number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

export function parameterCount(specs: TensorSpec[]): number {
  return specs.reduce((total, { shape }) => total + elementCount(shape), 0);
}
