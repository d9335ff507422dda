import { Tokenizer } from '@huggingface/tokenizers';
import { LRUCache } from 'lru-cache';
import type { OnProgress } from '../network/download.js';
import { readJson } from './config.js';
import { openRepository } from './hub.js';

const MODEL = 'Xenova/all-MiniLM-L6-v2';
/** The length that sentence-transformers cuts this model's input to. */
const MAX_TOKENS = 256;
/** An idea library is embedded again and again, and changes little. This many vectors take 6 MB. */
const MAX_CACHED = 4096;

type Encode = (text: string) => Promise<Float32Array>;

/**
 * Sentence embeddings of unit length. Nothing is downloaded or loaded before the first text.
 * A text blocks the calling thread for some milliseconds.
 */
export class SentenceEmbedder {
  private encoder?: Promise<Encode>;
  private readonly cache = new LRUCache<string, Float32Array>({ max: MAX_CACHED });

  constructor(private readonly onProgress?: OnProgress) {}

  async embed(texts: string[]): Promise<Float32Array[]> {
    const vectors: Float32Array[] = [];
    // One at a time: in a padded batch, a text's rounding would depend on its neighbours.
    for (const text of texts) {
      const vector = this.cache.get(text) ?? (await (await this.load())(text));
      this.cache.set(text, vector);
      vectors.push(vector);
    }
    return vectors;
  }

  private load(): Promise<Encode> {
    return (this.encoder ??= loadEncoder(this.onProgress).catch((error: unknown) => {
      // The next call tries a failed download again.
      this.encoder = undefined;
      throw error;
    }));
  }
}

/** Downloads the model's files if need be, and gives their paths. */
export async function fetchEmbedder(
  onProgress?: OnProgress,
): Promise<Record<'tokenizer' | 'config' | 'graph', string>> {
  const repository = await openRepository(MODEL, { onProgress });
  return {
    tokenizer: await repository.file('tokenizer.json'),
    config: await repository.file('tokenizer_config.json'),
    graph: await repository.file('onnx/model.onnx'),
  };
}

async function loadEncoder(onProgress?: OnProgress): Promise<Encode> {
  const files = await fetchEmbedder(onProgress);
  const tokenizer = new Tokenizer(await readJson(files.tokenizer), await readJson(files.config));
  const { InferenceSession, Tensor } = await import('onnxruntime-node');
  // More threads gain little on one sentence, and take cores from the search.
  const session = await InferenceSession.create(files.graph, { intraOpNumThreads: 1 });

  return async (text) => {
    const all = tokenizer.encode(text).ids;
    const ids = all.length > MAX_TOKENS ? [...all.slice(0, MAX_TOKENS - 1), ...all.slice(-1)] : all;
    const [input_ids, attention_mask, token_type_ids] = [ids, ids.map(() => 1), ids.map(() => 0)].map(
      (values) => new Tensor('int64', BigInt64Array.from(values, BigInt), [1, ids.length]),
    );
    const { last_hidden_state: states } = await session.run({ input_ids, attention_mask, token_type_ids });
    return normalisedMeanPool(states.data as Float32Array, states.dims[2]);
  };
}

function normalisedMeanPool(states: Float32Array /* [tokens, width] */, width: number): Float32Array {
  const sum = new Float32Array(width);
  states.forEach((value, index) => (sum[index % width] += value));
  const length = Math.hypot(...sum);
  return sum.map((value) => value / length);
}
