// The fields of PEFT's adapter_config.json that decide what a trained LoRA computes.
import { z } from 'zod';
import { InputError } from '../../errors.js';
import { parseFields, Unsupported, type Json } from '../config.js';

export const ADAPTER_CONFIG = 'adapter_config.json';

const MERGE_IT = 'Merge it into its base with PEFT, and give that as --model';
const unset = (what: string): z.ZodType =>
  z
    .unknown()
    .refine((value) => (Array.isArray(value) ? value.length === 0 : !value), `${what} is not supported`)
    .optional();

/** As PEFT matches the keys of a pattern: against the end of a module's name, from a dot on. */
const matcherOf = (key: string): RegExp => new RegExp(`^(.*\\.)?(${key})$`);

const pattern = z
  .record(z.string(), z.number())
  .nullish()
  .transform((values, context) => {
    try {
      return Object.entries(values ?? {}).map(([key, value]) => ({ matcher: matcherOf(key), value }));
    } catch {
      context.addIssue('one of its keys is a regular expression that only Python reads');
      return z.NEVER;
    }
  });

const schema = z.object({
  peft_type: z.literal('LORA', { error: ({ input }) => `it is ${JSON.stringify(input)}, and only LORA is supported` }),
  task_type: z.literal('CAUSAL_LM', 'only CAUSAL_LM is supported').nullish(),
  init_lora_weights: z
    .literal([true, false, 'gaussian', 'eva', 'orthogonal'], {
      error: ({ input }) => `${JSON.stringify(input)} is not supported, since it may change the base as well`,
    })
    .nullish(),
  lora_bias: unset('a bias on the second factor'),
  alora_invocation_tokens: unset('activated LoRA'),
  layer_replication: unset('repeating layers'),
  trainable_token_indices: unset('training single tokens'),
  target_parameters: unset('LoRA on bare parameters'),
  use_qalora: unset('QA-LoRA'),
  use_bdlora: unset('block-diagonal LoRA'),
  arrow_config: unset('Arrow'),
  kasa_config: unset('KaSA'),
  monteclora_config: unset('MonteCLoRA'),
  velora_config: unset('VeLoRA'),

  base_model_name_or_path: z.string().nullish(),
  revision: z.string().nullish(),
  r: z.int().positive().default(8),
  lora_alpha: z.number().default(8),
  rank_pattern: pattern,
  alpha_pattern: pattern,
  use_rslora: z.boolean().nullish(),
  use_dora: z.boolean().nullish(),
  modules_to_save: z.array(z.string()).nullish(),
  ensure_weight_tying: z.boolean().nullish(),
});
export type AdapterConfig = z.output<typeof schema>;

export function parseAdapterConfig(json: Json, adapter: string): AdapterConfig {
  try {
    return parseFields(schema, json);
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    throw unusable(adapter, `${error.field} in its ${ADAPTER_CONFIG}: ${error.message}`);
  }
}

export function unusable(adapter: string, cause: string): InputError {
  return new InputError(`Cannot use the adapter ${adapter}, because of ${cause}. ${MERGE_IT}.`);
}

/** A module's rank, and what the product of its factors is multiplied by. */
export function scalingOf(config: AdapterConfig, module: string): { rank: number; scale: number } {
  const own = (pattern: AdapterConfig['rank_pattern']): number | undefined =>
    pattern.find(({ matcher }) => matcher.test(module))?.value;
  const [rank, alpha] = [own(config.rank_pattern) ?? config.r, own(config.alpha_pattern) ?? config.lora_alpha];
  return { rank, scale: alpha / (config.use_rslora ? Math.sqrt(rank) : rank) };
}
