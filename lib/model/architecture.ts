// Reads a checkpoint's config.json, and lists the tensors that its text decoder needs.
import { isDeepStrictEqual } from 'node:util';
import { sum } from '../statistics.js';
import { Unsupported, type Config, type Json } from './config.js';
import { readTextDecoder, type Family, type TextDecoder } from './families.js';
import { readRope, type Rope } from './rope.js';

export interface LayerAttention {
  /** An index into `ropes`. Without one, the layer's queries and keys are not rotated, and so carry no position. */
  rope?: number;
  /** A token sees this many positions, its own included. Without a window it sees all. */
  window?: number;
}

export interface Architecture {
  layers: number;
  hidden: number;
  intermediate: number;
  heads: number;
  keyValueHeads: number;
  headSize: number;
  vocabulary: number;
  /** The longest sequence that this description is right for, which may be less than the model can take. */
  contextWindow: number;
  normEpsilon: number;
  /** The distinct ones. */
  ropes: Rope[];
  /** One for each layer. */
  attention: LayerAttention[];
  /** Multiplies q·k. */
  attentionScale: number;
  activation: 'silu' | 'gelu-tanh';
  /** Every norm multiplies by this plus its weight. */
  gainOffset: number;
  /** Multiplies the embedded tokens, but not the output matrix that is tied to them. */
  embeddingScale: number;
  /**
   * Whether `post_attention_layernorm` and `post_feedforward_layernorm` normalise the outputs of attention and of the
   * MLP, and `pre_feedforward_layernorm` the MLP's input. Otherwise `post_attention_layernorm` does the last.
   */
  outputNorms: boolean;
  /** Whether the embedding is also the output matrix. */
  tied: boolean;
  /** Whether queries and keys are normalised head by head. */
  headNorms: boolean;
  /** The projections that have a bias, such as `q_proj`. */
  biased: string[];
  /** Matrices that the files hold as one, such as `qkv_proj`, each with its parts from the top rows down. */
  fused: Record<string, string[]>;
  /** Whether the checkpoint says that its weights have 16 bits. */
  isHalf: boolean;
}

/** Names are the checkpoint's, without the prefix that differs between model classes. */
export interface TensorSpec {
  name: string;
  /** `[out, in]` for a matrix, `[size]` for a norm's gain or a bias. */
  shape: number[];
}

/** What model classes put before the text decoder's names. */
export const NAME_PREFIX = /^(model\.language_model\.|language_model\.model\.|language_model\.|model\.)/;

const ACTIVATIONS = new Map<unknown, Architecture['activation']>([
  ['silu', 'silu'],
  ['gelu_pytorch_tanh', 'gelu-tanh'],
  ['gelu_new', 'gelu-tanh'],
]);

export function readArchitecture(json: Json, model: string): Architecture {
  try {
    const isHalf = /float16$/.test(String(json.dtype ?? json.torch_dtype));
    return { ...describe(readTextDecoder(json, model)), isHalf };
  } catch (error) {
    throw error instanceof Unsupported ? error.of(model) : error;
  }
}

function describe({ family, config, tied }: TextDecoder): Omit<Architecture, 'isHalf'> {
  const headSize = config.head_dim ?? config.hidden_size / config.num_attention_heads;
  return {
    layers: config.num_hidden_layers,
    hidden: config.hidden_size,
    intermediate: config.intermediate_size,
    heads: config.num_attention_heads,
    keyValueHeads: config.num_key_value_heads ?? config.num_attention_heads,
    headSize,
    vocabulary: config.vocab_size,
    normEpsilon: config.rms_norm_eps,
    ...readAttention(config, family, headSize),
    attentionScale: 1 / Math.sqrt(family.attentionDivisor?.(config) ?? headSize),
    activation: readActivation(config, family),
    gainOffset: family.gainOffset ?? 0,
    embeddingScale: family.scalesEmbedding ? Math.sqrt(config.hidden_size) : 1,
    outputNorms: family.outputNorms ?? false,
    tied,
    headNorms: family.headNorms ?? false,
    biased: family.biased ?? [
      ...(config.attention_bias ? ['q_proj', 'k_proj', 'v_proj', 'o_proj'] : []),
      ...(config.mlp_bias ? ['gate_proj', 'up_proj', 'down_proj'] : []),
    ],
    fused: family.fused ?? {},
  };
}

function readActivation(config: Config, { activationField }: Family): Architecture['activation'] {
  const field = activationField ?? 'hidden_act';
  const activation = ACTIVATIONS.get(config[field]);
  if (activation) return activation;
  throw new Unsupported(field, `"${config[field]}" is not among ${[...ACTIVATIONS.keys()].join(', ')}`);
}

function readAttention(
  config: Config,
  family: Family,
  headSize: number,
): Pick<Architecture, 'contextWindow' | 'ropes' | 'attention'> {
  const windows = readWindows(config, family);
  const layerRopes = windows.map((window) => readRope(config, family, headSize, window !== undefined));
  const contextWindow = Math.min(...layerRopes.map(({ positions }) => positions));
  const ropes: Rope[] = [];
  const indexOf = ({ frequencies, scale }: Rope): number => {
    const index = ropes.findIndex((rope) => isDeepStrictEqual(rope, { frequencies, scale }));
    return index >= 0 ? index : ropes.push({ frequencies, scale }) - 1;
  };
  const attention = windows.map((window, layer) => ({
    rope: (family.rotates?.(config, layer) ?? true) ? indexOf(layerRopes[layer]) : undefined,
    // A window that holds the whole context hides nothing.
    window: window && window < contextWindow ? window : undefined,
  }));
  return { contextWindow, ropes, attention };
}

function readWindows(config: Config, family: Family): (number | undefined)[] {
  const { num_hidden_layers: layers, layer_types: types, use_sliding_window } = config;
  if (use_sliding_window && !family.slides) {
    throw new Unsupported('use_sliding_window', 'this architecture has no sliding-window attention');
  }
  const window = family.windowSwitch && !use_sliding_window ? undefined : (config.sliding_window ?? undefined);
  if (window !== undefined && types && types.length < layers) {
    throw new Unsupported('layer_types', `it lists fewer than ${layers} layers`);
  }
  return Array.from({ length: layers }, (_, layer) => {
    const byRule = window !== undefined && Boolean(family.slides?.(config, layer));
    const slides = types ? types[layer] === 'sliding_attention' : byRule;
    if (slides !== byRule && !family.layerTypes) {
      throw new Unsupported('layer_types', 'this architecture does not choose its windows layer by layer');
    }
    if (!slides) return undefined;
    if (window === undefined) throw new Unsupported('layer_types', `layer ${layer} slides, but no window is in use`);
    if (window < 1) throw new Unsupported('sliding_window', 'a window holds at least one position');
    return window;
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
    if (architecture.outputNorms) add(`${layer}.pre_feedforward_layernorm`, hidden);
    add(`${layer}.mlp.gate_proj`, intermediate, hidden);
    add(`${layer}.mlp.up_proj`, intermediate, hidden);
    add(`${layer}.mlp.down_proj`, hidden, intermediate);
    if (architecture.outputNorms) add(`${layer}.post_feedforward_layernorm`, hidden);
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
  return sum(specs.map(({ shape }) => elementCount(shape)));
}
