// The fields of config.json that describe a text decoder, as transformers 4 and 5 write them.
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { InputError, messageOf } from '../errors.js';

export type Json = Record<string, unknown>;

const count = z.int().positive();
const positive = z.number().positive();
const object = z.record(z.string(), z.unknown());
const noSoftCap = z.null('logit soft-capping is not supported').optional();
const noExperts = z.number().max(1, 'mixtures of experts are not supported').nullish();
const BIDIRECTIONAL = 'bidirectional attention is not supported';

const configSchema = z.object({
  quantization_config: z.null('quantised checkpoints are not supported').optional(),
  attn_logit_softcapping: noSoftCap,
  final_logit_softcapping: noSoftCap,
  num_experts: noExperts,
  num_local_experts: noExperts,
  n_routed_experts: noExperts,
  use_bidirectional_attention: z.literal(false, BIDIRECTIONAL).nullish(),
  is_causal: z.literal(true, BIDIRECTIONAL).nullish(),
  lm_head_bias: z.literal(false, 'a bias on the output matrix is not supported').nullish(),
  per_layer_config: z.strictObject({}, 'layers with settings of their own are not supported').nullish(),

  num_hidden_layers: count,
  hidden_size: count,
  intermediate_size: count,
  num_attention_heads: count,
  num_key_value_heads: count.nullish(),
  head_dim: count.nullish(),
  vocab_size: count,
  max_position_embeddings: count,
  rms_norm_eps: z.number().default(1e-6),
  hidden_act: z.string().default('silu'),
  hidden_activation: z.string().nullish(),
  query_pre_attn_scalar: positive.nullish(),
  attention_bias: z.boolean().default(false),
  mlp_bias: z.boolean().default(false),

  layer_types: z.array(z.enum(['full_attention', 'sliding_attention'])).nullish(),
  // Configurations that turn the window off may leave a zero here.
  sliding_window: z.int().nullish(),
  use_sliding_window: z.boolean().nullish(),
  max_window_layers: z.int().nullish(),
  sliding_window_pattern: count.default(6),

  no_rope_layers: z.array(z.coerce.boolean()).nullish(),
  no_rope_layer_interval: count.default(4),
  rope_theta: positive.default(1e4),
  rope_local_base_freq: positive.default(1e4),
  rope_scaling: object.nullish(),
  rope_parameters: object.nullish(),
  partial_rotary_factor: positive.max(1).nullish(),
  original_max_position_embeddings: count.nullish(),
});
export type Config = z.infer<typeof configSchema>;

/** Thrown where the model's name is not known. `readArchitecture` adds it. */
export class Unsupported extends Error {
  constructor(
    readonly field: string,
    reason: string,
  ) {
    super(reason);
  }

  of(model: string): InputError {
    return new InputError(`Cannot run ${model}, because of ${this.field} in its config.json: ${this.message}.`);
  }
}

/** `within` is the path of the field that holds `json`. */
export function parseFields<Schema extends z.ZodType>(
  schema: Schema,
  json: Json,
  ...within: string[]
): z.infer<Schema> {
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues;
  throw new Unsupported([...within, ...path].join('.'), message);
}

export function parseConfig(json: Json): Config {
  return parseFields(configSchema, json);
}

export async function readJson(path: string): Promise<Json> {
  try {
    return { ...JSON.parse(await readFile(path, 'utf8')) };
  } catch (error) {
    throw new InputError(`Cannot read ${path} as JSON: ${messageOf(error)}`);
  }
}
