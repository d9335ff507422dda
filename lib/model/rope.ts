// Rotary position embeddings, and the ways in which they are stretched over a longer context.
import { z } from 'zod';
import { parseFields, Unsupported, type Config, type Json } from './config.js';
import type { Family } from './families.js';

export interface Rope {
  /**
   * Radians per position for each rotated pair. There are fewer than `headSize / 2` under a partial rotary factor:
   * the first `2 × length` channels of a head are rotated, in halves.
   */
  frequencies: number[];
  /** Multiplies cos and sin. */
  scale: number;
}

export interface BoundedRope extends Rope {
  /** The longest sequence that this rope is right for. */
  positions: number;
}

const positive = z.number().positive();
const parametersSchema = z.object({
  rope_type: z.string().nullish(),
  type: z.string().nullish(),
  rope_theta: positive.nullish(),
  partial_rotary_factor: positive.max(1).nullish(),
  original_max_position_embeddings: positive.nullish(),
  factor: positive.nullish(),
  attention_factor: positive.nullish(),
  low_freq_factor: z.number().default(1),
  high_freq_factor: z.number().default(4),
  beta_fast: z.number().nonnegative().nullish(),
  beta_slow: z.number().nonnegative().nullish(),
  mscale: z.number().nullish(),
  mscale_all_dim: z.number().nullish(),
  truncate: z.boolean().nullable().default(true),
  short_factor: z.array(positive).nullish(),
  llama_4_scaling_beta: z.number().nullish(),
});

interface Stretch {
  /** The frequencies before they are stretched. */
  plain: number[];
  theta: number;
  /** The context that the model was first trained on, if the configuration gives it. */
  original: number | undefined;
  /** `max_position_embeddings`. */
  longest: number;
  parameters: z.infer<typeof parametersSchema>;
  /** Where the parameters are in config.json. */
  field: string;
}

type Scaling = (stretch: Stretch) => Pick<Rope, 'frequencies'> & Partial<BoundedRope>;

const unscaled: Scaling = ({ plain }) => ({ frequencies: plain });

const linear: Scaling = ({ plain, parameters: { factor }, field }) => {
  if (!factor) throw new Unsupported(`${field}.factor`, 'linear scaling needs one');
  return { frequencies: plain.map((frequency) => frequency / factor) };
};

const llama3: Scaling = ({ plain, original = 8192, parameters: { factor, low_freq_factor, high_freq_factor } }) => ({
  frequencies: plain.map((frequency) => {
    const turns = (original * frequency) / (2 * Math.PI);
    return blend(frequency, factor ?? 8, ramp(turns, low_freq_factor, high_freq_factor));
  }),
});

/** Keeps the pairs that turn often within the original context, slows those that hardly turn, and blends between. */
const yarn: Scaling = ({ plain, theta, longest, original = longest, parameters }) => {
  const { attention_factor, beta_fast, beta_slow, mscale, mscale_all_dim, truncate } = parameters;
  const factor = parameters.factor ?? longest / original;
  const pairTurning = (turns: number): number =>
    (plain.length * Math.log(original / (2 * Math.PI * turns))) / Math.log(theta);
  const [fast, slow] = [pairTurning(beta_fast || 32), pairTurning(beta_slow || 1)];
  const first = Math.max(truncate ? Math.floor(fast) : fast, 0);
  // The bound counts channels, not pairs, in the code that the models were trained with.
  const last = Math.min(truncate ? Math.ceil(slow) : slow, 2 * plain.length - 1);
  const sharpening = (weight: number): number => 1 + 0.1 * weight * Math.log(Math.max(factor, 1));
  const scale = mscale && mscale_all_dim ? sharpening(mscale) / sharpening(mscale_all_dim) : sharpening(1);
  return {
    frequencies: plain.map((frequency, pair) => blend(frequency, factor, 1 - ramp(pair, first, last))),
    scale: attention_factor ?? scale,
    // Qwen's users turn YaRN on without raising `max_position_embeddings`.
    positions: Math.max(longest, Math.floor(factor * (parameters.original_max_position_embeddings ?? 0))),
  };
};

/** Only the short factors: a sequence that outgrows the original context has all its positions rotated anew. */
const longrope: Scaling = ({ plain, longest, original = longest, parameters, field }) => {
  const { short_factor, attention_factor } = parameters;
  if (short_factor?.length !== plain.length) {
    throw new Unsupported(`${field}.short_factor`, `LongRoPE needs ${plain.length} numbers, one for each rotated pair`);
  }
  const factor = Math.max(parameters.factor ?? longest / original, 1);
  return {
    frequencies: plain.map((frequency, pair) => frequency / short_factor[pair]),
    scale: attention_factor ?? Math.sqrt(1 + Math.log(factor) / Math.log(original)),
    positions: Math.min(longest, original),
  };
};

// On text, the three axes of multimodal rope hold the same position, which makes it the plain kind.
const SCALINGS = new Map(Object.entries({ default: unscaled, mrope: unscaled, linear, llama3, yarn, longrope }));

/** 0 up to `from`, 1 from `to` on, and a straight line between. */
function ramp(value: number, from: number, to: number): number {
  return value === from ? 0 : Math.min(1, Math.max(0, (value - from) / (to - from)));
}

function blend(frequency: number, factor: number, kept: number): number {
  return frequency * (kept + (1 - kept) / factor);
}

/** The rope of the layers that have a window, or of those that have none. */
export function readRope(config: Config, family: Family, headSize: number, slides: boolean): BoundedRope {
  const { field, json, defaultTheta } = findParameters(config, family, slides);
  const parameters = parseFields(parametersSchema, json, field);
  const type = parameters.rope_type ?? parameters.type ?? 'default';
  const scaling = SCALINGS.get(family.ropeAliases?.[type] ?? type);
  if (!scaling) {
    throw new Unsupported(field, `"${type}" rope scaling is not among ${[...SCALINGS.keys()].join(', ')}`);
  }

  const share = parameters.partial_rotary_factor ?? config.partial_rotary_factor ?? 1;
  if (share < 1 && !family.partialRope) {
    throw new Unsupported('partial_rotary_factor', 'this architecture rotates the whole of each head');
  }
  const channels = Math.floor(headSize * share);
  if (channels === 0 || channels % 2 !== 0) {
    throw new Unsupported(share < 1 ? 'partial_rotary_factor' : 'head_dim', `${channels} channels make no whole pairs`);
  }
  const theta = parameters.rope_theta ?? defaultTheta;
  const plain = Array.from({ length: channels / 2 }, (_, pair) => theta ** ((-2 * pair) / channels));
  const longest = config.max_position_embeddings;
  const original = config.original_max_position_embeddings ?? parameters.original_max_position_embeddings ?? undefined;
  const rope = { scale: 1, positions: longest, ...scaling({ plain, theta, original, longest, parameters, field }) };
  // Ministral 3 multiplies its queries by a factor that is 1 only within the original context.
  if (parameters.llama_4_scaling_beta) rope.positions = Math.min(rope.positions, original ?? longest);
  return rope;
}

/** transformers 4 writes `rope_scaling`. Version 5 writes `rope_parameters`, by layer type in Gemma. */
function findParameters(
  { rope_scaling, rope_parameters, rope_theta, rope_local_base_freq }: Config,
  family: Family,
  slides: boolean,
): { field: string; json: Json; defaultTheta: number } {
  const misplaced = Object.keys(rope_parameters ?? {}).find(
    (key) => ['full_attention', 'sliding_attention'].includes(key) !== Boolean(family.localRope),
  );
  if (misplaced) {
    const expected = family.localRope ? 'a rope for each layer type' : 'one rope for all layers';
    throw new Unsupported(`rope_parameters.${misplaced}`, `this architecture has ${expected}`);
  }
  if (!family.localRope) {
    const json = rope_scaling ?? rope_parameters ?? family.defaultRope ?? {};
    return { field: rope_scaling ? 'rope_scaling' : 'rope_parameters', json, defaultTheta: rope_theta };
  }
  const layerType = slides ? 'sliding_attention' : 'full_attention';
  const older = slides ? undefined : rope_scaling;
  return {
    field: older ? 'rope_scaling' : `rope_parameters.${layerType}`,
    json: { ...(rope_parameters?.[layerType] as Json | undefined), ...older },
    defaultTheta: slides ? rope_local_base_freq : rope_theta,
  };
}
