// How the families of models differ from Llama, and which family a config.json belongs to.
import { InputError } from '../errors.js';
import { parseConfig, Unsupported, type Config, type Json } from './config.js';

export interface Family {
  /** What transformers assumes for the fields that a config.json leaves out. */
  defaults?: Json;
  /** The rope of a config.json that describes none. */
  defaultRope?: Json;
  /** Other names for kinds of rope. */
  ropeAliases?: Record<string, string>;
  /** Whether `partial_rotary_factor` may leave part of a head unrotated. */
  partialRope?: boolean;
  /** Whether the layers with a window have a rope of their own. */
  localRope?: boolean;
  /** Every layer is rotated by default. */
  rotates?(config: Config, layer: number): boolean;
  /** Whether a layer has a window. None has by default. */
  slides?(config: Config, layer: number): boolean;
  /** Whether `layer_types` overrules `slides`. */
  layerTypes?: boolean;
  /** Whether there are windows only under `use_sliding_window`. */
  windowSwitch?: boolean;
  /** `hidden_act` by default. */
  activationField?: 'hidden_activation';
  /** What q·k is divided by, squared. The size of a head by default. */
  attentionDivisor?(config: Config): number | null | undefined;
  /** The projections that have a bias whatever the configuration says. */
  biased?: string[];
  headNorms?: boolean;
  outputNorms?: boolean;
  gainOffset?: number;
  /** Whether embedded tokens are multiplied by the square root of their size. */
  scalesEmbedding?: boolean;
  /** Matrices that are stored as one, each with its parts from the top rows down. */
  fused?: Record<string, string[]>;
}

const QWEN: Family = {
  defaults: { sliding_window: 4096, max_window_layers: 28 },
  slides: ({ max_window_layers }, layer) => layer >= (max_window_layers ?? Infinity),
  layerTypes: true,
  windowSwitch: true,
};
const QWEN2: Family = { ...QWEN, biased: ['q_proj', 'k_proj', 'v_proj'] };

const MISTRAL: Family = {
  defaults: {
    ...{ vocab_size: 32000, hidden_size: 4096, intermediate_size: 14336, num_hidden_layers: 32 },
    ...{ num_attention_heads: 32, num_key_value_heads: 8, max_position_embeddings: 131072, sliding_window: 4096 },
  },
  slides: () => true,
};

/** Despite its name, `no_rope_layers` is true for a layer that is rotated. */
function smolLmRotates({ no_rope_layers, no_rope_layer_interval }: Config, layer: number): boolean {
  return no_rope_layers?.[layer] ?? (layer + 1) % no_rope_layer_interval !== 0;
}

const FAMILIES: Record<string, Family> = {
  llama: {},
  qwen2: QWEN2,
  qwen3: { ...QWEN, defaults: { ...QWEN.defaults, head_dim: 128 }, headNorms: true },
  qwen2_5_vl: {
    ...QWEN2,
    defaults: { ...QWEN.defaults, max_window_layers: 80, rope_theta: 1e6, rms_norm_eps: 1e-5 },
  },
  smollm3: {
    defaults: { rope_theta: 2e6, tie_word_embeddings: true },
    rotates: smolLmRotates,
    slides: (config, layer) => !smolLmRotates(config, layer),
    layerTypes: true,
    windowSwitch: true,
  },
  gemma3_text: {
    defaults: {
      ...{ vocab_size: 262208, hidden_size: 2304, intermediate_size: 9216, num_hidden_layers: 26 },
      ...{ num_attention_heads: 8, num_key_value_heads: 4, head_dim: 256, query_pre_attn_scalar: 256 },
      ...{ max_position_embeddings: 131072, sliding_window: 4096, rope_theta: 1e6 },
      ...{ hidden_activation: 'gelu_pytorch_tanh', tie_word_embeddings: true },
    },
    localRope: true,
    slides: ({ sliding_window_pattern }, layer) => (layer + 1) % sliding_window_pattern !== 0,
    layerTypes: true,
    activationField: 'hidden_activation',
    attentionDivisor: ({ query_pre_attn_scalar }) => query_pre_attn_scalar,
    headNorms: true,
    outputNorms: true,
    gainOffset: 1,
    scalesEmbedding: true,
  },
  mistral: MISTRAL,
  ministral: { ...MISTRAL, layerTypes: true },
  ministral3: {
    ...MISTRAL,
    defaults: {
      ...{ ...MISTRAL.defaults, vocab_size: 131072, num_hidden_layers: 34, head_dim: 128 },
      ...{ max_position_embeddings: 262144, rms_norm_eps: 1e-5, sliding_window: null },
    },
    defaultRope: {
      ...{ rope_type: 'yarn', rope_theta: 1e6, factor: 16, original_max_position_embeddings: 16384 },
      ...{ mscale: 1, mscale_all_dim: 1, llama_4_scaling_beta: 0.1 },
    },
  },
  phi3: {
    defaults: { max_position_embeddings: 4096, original_max_position_embeddings: 4096, rms_norm_eps: 1e-5 },
    ropeAliases: { su: 'longrope', yarn: 'longrope' },
    partialRope: true,
    slides: () => true,
    fused: { qkv_proj: ['q_proj', 'k_proj', 'v_proj'], gate_up_proj: ['gate_proj', 'up_proj'] },
  },
};

/** Models that also see images, with the families that their `text_config` may name. The first is the default. */
const WRAPPERS: Record<string, string[]> = {
  gemma3: ['gemma3_text'],
  mistral3: ['mistral', 'ministral', 'ministral3'],
};

const MODEL_TYPES = [...Object.keys(FAMILIES), ...Object.keys(WRAPPERS)];

export interface TextDecoder {
  family: Family;
  config: Config;
  tied: boolean;
}

export function readTextDecoder(json: Json, model: string): TextDecoder {
  const type = MODEL_TYPES.find((name) => name === json.model_type);
  if (!type) {
    const classes = Array.isArray(json.architectures) ? ` (${json.architectures.join(', ')})` : '';
    throw new InputError(
      `${model} has the architecture "${json.model_type}"${classes}. Skerry runs: ${MODEL_TYPES.join(', ')}.`,
    );
  }
  const text = json.text_config as Json | null | undefined;
  if (type in WRAPPERS) return readWrapped(json, text, WRAPPERS[type]);
  // transformers opens a Mistral that lists its layers as a Ministral.
  const family = FAMILIES[type === 'mistral' && json.layer_types ? 'ministral' : type];
  const tied = (json.tie_word_embeddings ?? family.defaults?.tie_word_embeddings) || text?.tie_word_embeddings;
  return { family, config: parseConfig({ ...family.defaults, ...json, ...text }), tied: Boolean(tied) };
}

function readWrapped(json: Json, text: Json | null | undefined, types: string[]): TextDecoder {
  if (!text) throw new Unsupported('text_config', 'it is missing');
  const type = types.find((name) => name === (text.model_type ?? types[0]));
  if (!type) throw new Unsupported('text_config.model_type', `it is "${text.model_type}", not ${types.join(' or ')}`);
  const family = FAMILIES[type];
  const quantization_config = json.quantization_config ?? text.quantization_config;
  // transformers 5 writes `true` on the wrapper even of a model with its own output matrix, so a `false` wins.
  const ties = [json.tie_word_embeddings, text.tie_word_embeddings];
  const tied = !ties.includes(false) && [...ties, family.defaults?.tie_word_embeddings].includes(true);
  return { family, config: parseConfig({ ...family.defaults, ...text, quantization_config }), tied };
}
