// Writes a PEFT LoRA adapter.
import { copyFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { elementCount } from '../architecture.js';
import { TOKENIZER_FILES, type Checkpoint } from '../checkpoint.js';
import { readJson } from '../config.js';
import { DTYPES, inPrecision, type Precision } from '../export.js';
import { FLOAT_BYTES, writeTensors, type TensorToWrite } from '../safetensors.js';
import { ADAPTER_WEIGHTS, PEFT_PREFIX, transposed, type Lora } from './adapter.js';
import { publicName } from './base.js';
import { ADAPTER_CONFIG } from './config.js';
import { HEAD, modulesOf } from './modules.js';

/** What becomes of one module: its weight has a LoRA, is replaced whole, or stays. */
export interface ModuleChange {
  lora?: Lora;
  weight?(): Promise<Float32Array>;
  bias?(): Promise<Float32Array>;
}

/** `changes` go by the names of `modulesOf`, and are from `base` without any adapter. At least one is a LoRA. */
export async function writeAdapter(
  folder: string,
  base: Checkpoint,
  changes: Map<string, ModuleChange>,
  precision: Precision,
): Promise<void> {
  const { repository, architecture, adapted } = base;
  const seesImages = 'vision_config' in (await readJson(await repository.file('config.json')));
  const modules = modulesOf(architecture);
  const tensors: TensorToWrite[] = [];
  const ranks = new Map<string, number>();
  const saved: string[] = [];
  for (const [name, { lora, weight, bias }] of changes) {
    // As transformers names a loaded model's modules, whatever its files call them.
    const path = name === HEAD ? name : `model.${seesImages ? 'language_model.' : ''}${name}`;
    const add = (ending: string, shape: number[], read: () => Float32Array | Promise<Float32Array>): unknown =>
      tensors.push({
        name: `${PEFT_PREFIX}${path}.${ending}`,
        dtype: DTYPES[precision],
        shape,
        bytes: FLOAT_BYTES[DTYPES[precision]]! * elementCount(shape),
        read: async () => inPrecision(await read(), precision),
      });
    const { shape } = modules.get(name)!;
    const [rows, columns] = shape;
    if (bias) add(lora ? 'base_layer.bias' : 'bias', [rows], bias);
    if (weight) {
      saved.push(path);
      add('weight', shape, weight);
    }
    if (!lora) continue;
    const { rank, left, right, magnitudes } = lora;
    ranks.set(path, rank);
    add('lora_A.weight', [rank, columns], () => right);
    add('lora_B.weight', [rows, rank], () => transposed(left, rows));
    if (magnitudes) add('lora_magnitude_vector', [rows], () => magnitudes);
  }
  await writeTensors(join(folder, ADAPTER_WEIGHTS), tensors);

  // Every module's alpha is its rank, so that no product is scaled.
  const largest = Math.max(...ranks.values());
  const pattern = Object.fromEntries([...ranks].filter(([, rank]) => rank < largest));
  const config = {
    peft_type: 'LORA',
    task_type: 'CAUSAL_LM',
    base_model_name_or_path: publicName(base.id),
    revision: repository.source.revision ?? null,
    inference_mode: true,
    r: largest,
    lora_alpha: largest,
    rank_pattern: pattern,
    alpha_pattern: pattern,
    target_modules: [...ranks.keys()],
    modules_to_save: saved.length > 0 ? saved : null,
    bias: [...changes.values()].some(({ bias, weight }) => bias && !weight) ? 'all' : 'none',
    use_dora: [...changes.values()].some(({ lora }) => lora?.magnitudes),
  };
  await writeFile(join(folder, ADAPTER_CONFIG), `${JSON.stringify(config, null, 2)}\n`);

  // Another tokenizer or template than the base's must go with the adapter.
  if (!adapted || repository === adapted.plain.repository) return;
  for (const name of TOKENIZER_FILES) {
    const path = await repository.optionalFile(name);
    if (path) await copyFile(path, join(folder, name));
  }
}
