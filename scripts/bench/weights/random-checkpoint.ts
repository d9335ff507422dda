import { copyFile, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DEFAULT_MODEL } from '../../../lib/searches/evolve/settings.js';
import { addGaussian } from '../../../lib/engine/gaussian.js';
import { elementCount, readArchitecture, tensorSpecs } from '../../../lib/model/architecture.js';
import { WEIGHTS_FILE } from '../../../lib/model/checkpoint.js';
import { openRepository } from '../../../lib/model/hub.js';
import { toBfloat16, writeTensors } from '../../../lib/model/safetensors.js';

export const QWEN_7B = {
  model_type: 'qwen2',
  dtype: 'bfloat16',
  num_hidden_layers: 28,
  hidden_size: 3584,
  intermediate_size: 18944,
  num_attention_heads: 28,
  num_key_value_heads: 4,
  vocab_size: 152064,
  max_position_embeddings: 32768,
  eos_token_id: 2,
};
/** A tensor repeats so many random numbers. It is prime, so no two rows are alike. */
const PERIOD = 1_000_003;

/** Writes the weights in one file, 15 GB for a 7B model, with the tokenizer of the default model. */
export async function writeRandomCheckpoint(folder: string, config: typeof QWEN_7B): Promise<void> {
  await mkdir(folder);
  const repository = await openRepository(DEFAULT_MODEL, {});
  for (const name of ['tokenizer.json', 'tokenizer_config.json'])
    await copyFile(await repository.file(name), join(folder, name));
  await writeFile(join(folder, 'config.json'), JSON.stringify(config));
  const tensors = tensorSpecs(readArchitecture(config, folder)).map(({ name, shape }) => ({
    name: name === 'lm_head.weight' ? name : `model.${name}`,
    dtype: 'BF16',
    shape,
    bytes: 2 * elementCount(shape),
    read(): Uint16Array {
      const bits = new Uint16Array(elementCount(shape));
      const values = new Float32Array(Math.min(PERIOD, bits.length)).fill(name.endsWith('norm.weight') ? 1 : 0);
      addGaussian(values, values, 0.02, [name]);
      bits.set(toBfloat16(values));
      for (let at = PERIOD; at < bits.length; at += PERIOD) bits.copyWithin(at, 0, PERIOD);
      return bits;
    },
  }));
  await writeTensors(join(folder, WEIGHTS_FILE), tensors);
}
