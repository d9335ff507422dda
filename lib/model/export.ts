// Writes a whole Hugging Face checkpoint with new weights in it.
import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sum } from '../statistics.js';
import { elementCount } from './architecture.js';
import { INDEX_FILE, optionalJson, TOKENIZER_FILES, WEIGHTS_FILE, type Checkpoint } from './checkpoint.js';
import {
  FLOAT_BYTES,
  readFloats,
  readInto,
  toBfloat16,
  writeTensors,
  type StoredTensor,
  type TensorToWrite,
} from './safetensors.js';

export type Precision = 'float32' | 'bfloat16';

export const DTYPES: Record<Precision, string> = { float32: 'F32', bfloat16: 'BF16' };

/** The size of shard that is usual on the Hugging Face hub. */
const SHARD_BYTES = 5e9;
const COPIED_FILES = [
  ...TOKENIZER_FILES,
  ...['preprocessor_config.json', 'video_preprocessor_config.json', 'processor_config.json', 'LICENSE'],
];

/** Tensors by the name in their spec. */
export interface ChangedTensors {
  has(name: string): boolean;
  read(name: string): Promise<Float32Array>;
}

export interface CheckpointExport {
  base: Checkpoint;
  /** Tensors that are not here, such as a vision tower's, come from the base. */
  changed: ChangedTensors;
  precision: Precision;
  maxTokens: number;
  shardBytes?: number;
}

export async function writeCheckpoint(folder: string, contents: CheckpointExport): Promise<void> {
  const { base, precision, maxTokens, shardBytes = SHARD_BYTES } = contents;
  const writeJson = (name: string, value: object): Promise<void> =>
    writeFile(join(folder, name), `${JSON.stringify(value, null, 2)}\n`);

  const shards: TensorToWrite[][] = [];
  const size = (tensors: TensorToWrite[]): number => sum(tensors.map(({ bytes }) => bytes));
  for (const tensor of await tensorsToWrite(contents)) {
    const open = shards.at(-1);
    if (open && size(open) + tensor.bytes <= shardBytes) open.push(tensor);
    else shards.push([tensor]);
  }
  const digits = (number: number): string => String(number).padStart(5, '0');
  const fileOf = (shard: number): string =>
    shards.length === 1 ? WEIGHTS_FILE : `model-${digits(shard + 1)}-of-${digits(shards.length)}.safetensors`;
  for (const [shard, tensors] of shards.entries()) await writeTensors(join(folder, fileOf(shard)), tensors);
  if (shards.length > 1) {
    const places = shards.flatMap((tensors, shard) => tensors.map(({ name }) => [name, fileOf(shard)]));
    await writeJson(INDEX_FILE, {
      metadata: { total_size: size(shards.flat()) },
      weight_map: Object.fromEntries(places),
    });
  }

  for (const name of COPIED_FILES) {
    const path = await base.repository.optionalFile(name);
    if (path) await copyFile(path, join(folder, name));
  }
  // transformers computes in the precision that the configuration names, at every level of it.
  const config = JSON.parse(await readFile(await base.repository.file('config.json'), 'utf8'), (key, value) =>
    key === 'dtype' || key === 'torch_dtype' ? precision : value,
  );
  if (base.adapted?.plain.architecture.tied && !base.architecture.tied) {
    for (const level of [config, config.text_config ?? {}]) level.tie_word_embeddings = false;
  }
  // `auto_map` names Python files of the base's, which are not copied: transformers has these architectures built in.
  await writeJson('config.json', { ...config, auto_map: undefined });
  // The base's sampling and penalties are left out, so that `generate` gives the replies that were scored.
  const { bos_token_id, pad_token_id } = {
    ...config,
    ...(await optionalJson(base.repository, 'generation_config.json')),
  };
  await writeJson('generation_config.json', {
    bos_token_id,
    pad_token_id,
    eos_token_id: base.tokenizer.endTokens,
    do_sample: false,
    max_new_tokens: maxTokens,
  });
}

async function tensorsToWrite(contents: CheckpointExport): Promise<TensorToWrite[]> {
  const parts = new Map<string, TensorToWrite[]>();
  for (const [name, stored] of await contents.base.tensors()) {
    parts.set(stored.name, [...(parts.get(stored.name) ?? []), tensorToWrite(name, stored, contents)]);
  }
  return [...parts.values()].map(fuse);
}

function tensorToWrite(
  name: string,
  stored: StoredTensor,
  { base, changed, precision }: CheckpointExport,
): TensorToWrite {
  const dtype = DTYPES[precision];
  const source = base.architecture.tied && name === 'lm_head.weight' ? 'embed_tokens.weight' : name;
  if (!FLOAT_BYTES[stored.dtype] || (stored.dtype === dtype && !changed.has(source))) {
    return { ...stored, read: () => readInto(stored, new Uint8Array(stored.bytes)) };
  }
  const read = async (): Promise<ArrayBufferView> => {
    const values = await (changed.has(source) ? changed.read(source) : readFloats(stored));
    return inPrecision(values, precision);
  };
  return { ...stored, dtype, bytes: FLOAT_BYTES[dtype]! * elementCount(stored.shape), read };
}

export function inPrecision(values: Float32Array, precision: Precision): ArrayBufferView {
  return precision === 'float32' ? values : toBfloat16(values);
}

/** Stacks the row ranges of one stored matrix. */
function fuse(parts: TensorToWrite[]): TensorToWrite {
  if (parts.length === 1) return parts[0];
  const rows = sum(parts.map(({ shape }) => shape[0]));
  const bytes = sum(parts.map((part) => part.bytes));
  const read = async (): Promise<Uint8Array> => {
    const whole = new Uint8Array(bytes);
    let done = 0;
    for (const part of parts) {
      const { buffer, byteOffset, byteLength } = await part.read();
      whole.set(new Uint8Array(buffer, byteOffset, byteLength), done);
      done += byteLength;
    }
    return whole;
  };
  return { ...parts[0], shape: [rows, parts[0].shape[1]], bytes, read };
}
