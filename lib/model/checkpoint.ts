// A Hugging Face checkpoint. Opening one reads only its small files, so that it can be refused before a download.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { InputError, messageOf, PermanentError } from '../errors.js';
import type { OnProgress } from '../network/download.js';
import { sum } from '../statistics.js';
import type { Adapter, ModelTensor } from './adapter/adapter.js';
import { ADAPTER_CONFIG } from './adapter/config.js';
import { NAME_PREFIX, readArchitecture, tensorSpecs, type Architecture } from './architecture.js';
import { readJson, type Json } from './config.js';
import { openRepository, type ModelSource, type Repository } from './hub.js';
import { FLOAT_BYTES, listTensors, rowRanges, type StoredTensor } from './safetensors.js';
import { ChatTokenizer } from './tokenizer.js';

export const WEIGHTS_FILE = 'model.safetensors';
export const INDEX_FILE = 'model.safetensors.index.json';
const TEMPLATE_FILES = ['chat_template.jinja', 'chat_template.json'];
export const TOKENIZER_FILES = [
  ...['tokenizer.json', 'tokenizer_config.json', 'special_tokens_map.json', 'added_tokens.json'],
  ...['vocab.json', 'merges.txt', 'tokenizer.model', ...TEMPLATE_FILES],
];

/** A checkpoint as a run records it. The hash covers the weights, the configuration, the tokenizer and the template. */
export type PinnedModel = ModelSource & { hash: string };

export class Checkpoint {
  private constructor(
    readonly repository: Repository,
    readonly architecture: Architecture,
    readonly tokenizer: ChatTokenizer,
    /** The files that decide, with the weights, what the model replies. */
    private readonly definition: unknown[],
    /** For a checkpoint with an adapter on it: the adapter, and the checkpoint without it. */
    readonly adapted?: { adapter: Adapter; plain: Checkpoint },
  ) {}

  static async open({ id, revision }: ModelSource, onProgress?: OnProgress): Promise<Checkpoint> {
    const repository = await openRepository(id, { revision, onProgress });
    if (!(await repository.optionalFile('config.json')) && (await repository.optionalFile(ADAPTER_CONFIG))) {
      throw new InputError(`${id} is an adapter, and no whole checkpoint. Give its folder with --adapter.`);
    }
    return Checkpoint.read(repository, id);
  }

  private static async read(repository: Repository, id: string): Promise<Checkpoint> {
    const config = await readJson(await repository.file('config.json'));
    const architecture = readArchitecture(config, id);
    const tokenizer = await readJson(await repository.file('tokenizer.json'));
    const tokenizerConfig = await optionalJson(repository, 'tokenizer_config.json');
    const generation = await optionalJson(repository, 'generation_config.json');
    const template = await chatTemplate(repository, tokenizerConfig);
    const endTokens = [generation, config, config.text_config as Json | undefined]
      .flatMap((json) => json?.eos_token_id)
      .filter((token) => typeof token === 'number');
    const files = { tokenizer, config: tokenizerConfig, template, endTokens };
    try {
      return new Checkpoint(repository, architecture, new ChatTokenizer(files), [config, files]);
    } catch (error) {
      throw new InputError(`Cannot read the tokenizer or chat template of ${id}: ${messageOf(error)}`);
    }
  }

  /** Opens the checkpoint that a run began with, and no other. */
  static async pinned(source: PinnedModel, onProgress?: OnProgress): Promise<Checkpoint> {
    const checkpoint = await Checkpoint.open(source, onProgress);
    if ((await checkpoint.pin()).hash === source.hash) return checkpoint;
    throw new PermanentError(`${source.id} has changed since the run began. Put the original files back.`);
  }

  get id(): string {
    return this.repository.source.id;
  }

  /** This checkpoint with an adapter on it, and with the tokenizer and the template that were saved beside that. */
  async with(adapter: Adapter): Promise<Checkpoint> {
    const architecture = adapter.adapt(this.architecture, this.id);
    const repository = await withTokenizerOf(adapter.repository, this.repository);
    const { tokenizer } = repository === this.repository ? this : await Checkpoint.read(repository, adapter.id);
    return new Checkpoint(repository, architecture, tokenizer, this.definition, { adapter, plain: this });
  }

  /** An adapter is no part of it, so that a worker that has the checkpoint serves runs with any adapter. */
  async pin(): Promise<PinnedModel> {
    const hash = createHash('sha256').update(JSON.stringify(this.definition));
    for (const file of await this.weightHashes()) hash.update(file);
    return { ...this.repository.source, hash: hash.digest('hex') };
  }

  async weightHashes(): Promise<string[]> {
    const hashes: string[] = [];
    for (const name of await this.weightFiles()) hashes.push(await this.repository.hash(name));
    return hashes;
  }

  /**
   * Every tensor in the files, the decoder's and any others, by its name in a spec. Downloads the weights.
   * A fused matrix comes as its parts, in order, and each keeps the whole's stored `name`.
   */
  async tensors(): Promise<Map<string, ModelTensor>> {
    if (this.adapted) {
      const { adapter, plain } = this.adapted;
      return adapter.applyTo(await plain.tensors(), plain.architecture);
    }
    const shapes = new Map(tensorSpecs(this.architecture).map(({ name, shape }) => [name, shape]));
    const tensors = new Map<string, StoredTensor>();
    for (const file of await this.weightFiles()) {
      for (const tensor of await listTensors(await this.repository.file(file))) {
        for (const [name, part] of this.partsOf(tensor, shapes)) tensors.set(name, part);
      }
    }
    for (const [name, shape] of shapes) {
      const tensor = tensors.get(name);
      if (!tensor) throw new InputError(`${this.id} lacks the tensor ${name}, which its config.json calls for.`);
      this.checkShape(tensor, shape);
      if (!FLOAT_BYTES[tensor.dtype]) {
        throw new InputError(`${tensor.name} in ${this.id} is ${tensor.dtype}. Skerry reads F32, F16 and BF16.`);
      }
    }
    return tensors;
  }

  private partsOf(tensor: StoredTensor, shapes: Map<string, number[]>): [string, StoredTensor][] {
    const name = tensor.name.replace(NAME_PREFIX, '');
    const fusion = Object.entries(this.architecture.fused).find(([whole]) => name.endsWith(`.${whole}.weight`));
    const parts = fusion?.[1].map((part) => name.replace(fusion[0], part));
    if (!parts?.every((part) => shapes.has(part))) return [[name, tensor]];
    const rows = sum(parts.map((part) => shapes.get(part)![0]));
    this.checkShape(tensor, [rows, shapes.get(parts[0])![1]]);
    const specs = parts.map((part) => ({ shape: shapes.get(part)! }));
    return rowRanges(tensor, specs).map((range, index) => [parts[index], range]);
  }

  private checkShape(tensor: StoredTensor, shape: number[]): void {
    if (String(tensor.shape) === String(shape)) return;
    throw new InputError(`${tensor.name} in ${this.id} is [${tensor.shape}], but config.json says [${shape}].`);
  }

  private async weightFiles(): Promise<string[]> {
    const index = await optionalJson(this.repository, INDEX_FILE);
    return index.weight_map ? [...new Set<string>(Object.values(index.weight_map))].sort() : [WEIGHTS_FILE];
  }
}

async function withTokenizerOf(adapter: Repository, base: Repository): Promise<Repository> {
  const own: string[] = [];
  for (const name of TOKENIZER_FILES) if (await adapter.optionalFile(name)) own.push(name);
  if (own.length === 0) return base;
  // Wherever the adapter keeps its template, no file of the base's may come before it.
  if (await chatTemplate(adapter, await optionalJson(adapter, 'tokenizer_config.json'))) own.push(...TEMPLATE_FILES);
  const holderOf = (name: string): Repository => (own.includes(name) ? adapter : base);
  return {
    source: base.source,
    file: (name) => holderOf(name).file(name),
    optionalFile: (name) => holderOf(name).optionalFile(name),
    hash: (name) => holderOf(name).hash(name),
  };
}

async function chatTemplate(repository: Repository, tokenizerConfig: Json): Promise<string | undefined> {
  const file = await repository.optionalFile('chat_template.jinja');
  if (file) return readFile(file, 'utf8');
  const given = tokenizerConfig.chat_template ?? (await optionalJson(repository, 'chat_template.json')).chat_template;
  if (Array.isArray(given)) return given.find(({ name }) => name === 'default')?.template;
  return typeof given === 'string' ? given : undefined;
}

export async function optionalJson(repository: Repository, name: string): Promise<Json> {
  const path = await repository.optionalFile(name);
  return path ? readJson(path) : {};
}
