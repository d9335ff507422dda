// A PEFT LoRA adapter in a folder, and what it does to a checkpoint's tensors.
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { InputError } from '../../errors.js';
import { NAME_PREFIX, type Architecture } from '../architecture.js';
import { readJson } from '../config.js';
import { expandHome } from '../hub-client.js';
import { openRepository, type Repository } from '../hub.js';
import { FLOAT_BYTES, listTensors, readFloats, rowRanges, type StoredTensor } from '../safetensors.js';
import { ADAPTER_CONFIG, parseAdapterConfig, scalingOf, unusable, type AdapterConfig } from './config.js';
import { EMBEDDING, HEAD, modulesOf, type Module } from './modules.js';

export const ADAPTER_WEIGHTS = 'adapter_model.safetensors';
/** What PEFT puts before the model's own names. */
export const PEFT_PREFIX = 'base_model.model.';

/** A matrix gains leftᵀ·right. */
export interface Lora {
  rank: number;
  /** [rank, rows] */
  left: Float32Array;
  /** [rank, columns] */
  right: Float32Array;
  /** Under DoRA: the lengths that its rows are then scaled to. */
  magnitudes?: Float32Array;
}

export interface ModelTensor extends StoredTensor {
  /** Whether its values are an adapter's, and not the checkpoint's. */
  isReplaced?: boolean;
  /** Reads what an adapter adds to the stored values. */
  lora?(): Promise<Lora>;
}

/** What ends a tensor's name, with the part that it plays in its module. */
const ROLES = {
  'lora_A.weight': 'a',
  'lora_B.weight': 'b',
  lora_embedding_A: 'a',
  lora_embedding_B: 'b',
  lora_magnitude_vector: 'magnitudes',
  'lora_magnitude_vector.weight': 'magnitudes',
  'base_layer.weight': 'weight',
  'base_layer.bias': 'bias',
  weight: 'weight',
  bias: 'bias',
} as const;
type Role = (typeof ROLES)[keyof typeof ROLES];

/** `path` is the module's whole name in the model that was trained. */
type Change = Partial<Record<Role, StoredTensor>> & { path: string };

export class Adapter {
  private constructor(
    /** The folder that the user gave. */
    readonly id: string,
    readonly repository: Repository,
    readonly config: AdapterConfig,
    /** By the names of `modulesOf`. */
    private readonly changes: Map<string, Change>,
  ) {}

  static async open(folder: string, knownAs?: string): Promise<Adapter> {
    const path = resolve(expandHome(folder));
    const id = knownAs ?? path;
    const wanted = `Give the folder in which PEFT saved ${ADAPTER_CONFIG} and ${ADAPTER_WEIGHTS}`;
    if (!(await stat(path).catch(() => undefined))?.isDirectory()) {
      throw new InputError(`There is no adapter folder "${folder}". ${wanted}.`);
    }
    const repository = await openRepository(path);
    const file = async (name: string): Promise<string> => {
      const found = await repository.optionalFile(name);
      if (found) return found;
      const isPickled = name === ADAPTER_WEIGHTS && (await repository.optionalFile('adapter_model.bin'));
      const remedy = isPickled ? 'Its adapter_model.bin is a pickle: save it again with safe_serialization' : wanted;
      throw new InputError(`The adapter ${id} has no ${name}. ${remedy}.`);
    };
    const config = parseAdapterConfig(await readJson(await file(ADAPTER_CONFIG)), id);
    return new Adapter(id, repository, config, changesOf(await listTensors(await file(ADAPTER_WEIGHTS)), id));
  }

  /** Refuses an adapter whose training overflowed. It reads every tensor. */
  async checkValues(): Promise<void> {
    for (const tensor of [...this.changes.values()].flatMap(tensorsOf)) {
      if ((await readFloats(tensor)).every(Number.isFinite)) continue;
      throw new InputError(`${tensor.name} in the adapter ${this.id} is not finite. Take an earlier save of it.`);
    }
  }

  /** The architecture of a base with this adapter, which must fit it. */
  adapt(architecture: Architecture, model: string): Architecture {
    const modules = modulesOf(architecture);
    for (const [name, change] of this.changes) this.check(name, change, modules.get(name), model);
    // PEFT changes the embedding and the output matrix apart. Sums with a LoRA's product no longer fit in 16 bits.
    const tied = architecture.tied && !this.changes.has(EMBEDDING) && !this.changes.has(HEAD);
    return { ...architecture, tied, isHalf: false };
  }

  /** A base's tensors, as this adapter leaves them. */
  applyTo(base: Map<string, StoredTensor>, architecture: Architecture): Map<string, ModelTensor> {
    const tensors = new Map<string, ModelTensor>(base);
    const changes = architecture.tied ? this.untied(tensors) : this.changes;
    const modules = modulesOf(architecture);
    const replace = (name: string, values: StoredTensor): unknown =>
      tensors.set(name, { ...values, name: tensors.get(name)!.name, isReplaced: true });
    for (const [name, change] of changes) {
      const { parts, bias } = modules.get(name)!;
      if (change.bias) replace(bias!.name, change.bias);
      if (change.weight) rowRanges(change.weight, parts).forEach((rows, part) => replace(parts[part].name, rows));
      if (!change.a) continue;
      for (const [index, part] of parts.entries()) {
        const rows = (tensor: StoredTensor): StoredTensor => rowRanges(tensor, parts)[index];
        const lora = (): Promise<Lora> => this.readLora(change, name === EMBEDDING, rows);
        tensors.set(part.name, { ...tensors.get(part.name)!, lora });
      }
    }
    return tensors;
  }

  /** Gives a tied model an output matrix of its own, if either of the two changes. */
  private untied(tensors: Map<string, StoredTensor>): Map<string, Change> {
    const pair = [EMBEDDING, HEAD].flatMap((name) => this.changes.get(name) ?? []);
    if (pair.length === 0) return this.changes;
    const embedding = tensors.get(`${EMBEDDING}.weight`)!;
    const name = embedding.name.replace(/(model\.)?(language_model\.)?embed_tokens/, HEAD);
    tensors.set(`${HEAD}.weight`, { ...embedding, name: tensors.get(`${HEAD}.weight`)?.name ?? name });

    // A module in `modules_to_save` is a copy. Any other saved weight is loaded into the matrix that the two share.
    const { modules_to_save: copies, ensure_weight_tying: staysTied } = this.config;
    const isCopy = ({ path }: Change): boolean => !staysTied && !!copies?.some((end) => `.${path}`.endsWith(`.${end}`));
    const weight = pair.find((change) => change.weight && !isCopy(change))?.weight;
    const changes = new Map(this.changes);
    for (const path of [EMBEDDING, HEAD]) changes.set(path, { path, weight, ...changes.get(path) });
    return changes;
  }

  private async readLora(
    { path, a, b, magnitudes }: Change,
    isEmbedding: boolean,
    rows: (tensor: StoredTensor) => StoredTensor,
  ): Promise<Lora> {
    const { rank, scale } = scalingOf(this.config, path);
    const first = await readFloats(a!);
    const second = transposed(await readFloats(isEmbedding ? b! : rows(b!)), rank).map((value) => scale * value);
    // An embedding's rows are its inputs.
    if (isEmbedding) return { rank, left: first, right: second };
    return { rank, left: second, right: first, magnitudes: magnitudes && (await readFloats(rows(magnitudes))) };
  }

  private check(name: string, change: Change, module: Module | undefined, model: string): void {
    const { id, config } = this;
    const misfit = (cause: string): InputError => {
      const own = config.base_model_name_or_path;
      const remedy = `Give --model the base that it was trained on${own ? `, which it names as ${own}` : ''}`;
      return new InputError(`The adapter ${id} is for another base than ${model}: ${cause}. ${remedy}.`);
    };
    if (!module && !name.startsWith('layers.')) throw unusable(id, `${change.path}, which is not in the text decoder`);
    if (!module) throw misfit(`it changes ${change.path}, which that model lacks`);
    const isLora = change.a ?? change.b ?? change.magnitudes;
    const isDora = isLora && config.use_dora;
    if (isDora && name === EMBEDDING) throw unusable(id, 'DoRA on the embedding, which is not supported');
    if (isLora && (!change.a || !change.b || !isDora !== !change.magnitudes)) {
      throw new InputError(`The tensors of ${change.path} in ${id} do not match its ${ADAPTER_CONFIG}. Save it again.`);
    }
    const { rank } = scalingOf(config, change.path);
    if (change.a && change.a.shape[0] !== rank) {
      throw new InputError(
        `${change.path} in ${id} has rank ${change.a.shape[0]}, but its ${ADAPTER_CONFIG} says ${rank}. Save it again.`,
      );
    }
    const [outputs, inputs] = name === EMBEDDING ? module.shape.toReversed() : module.shape;
    const shapes: Record<Role, number[] | undefined> = {
      weight: module.shape,
      a: [rank, inputs],
      b: [outputs, rank],
      magnitudes: [outputs],
      bias: module.bias?.shape,
    };
    for (const [role, shape] of Object.entries(shapes)) {
      const tensor = change[role as Role];
      if (!tensor || String(tensor.shape) === String(shape)) continue;
      if ([EMBEDDING, HEAD].includes(name) && role === 'weight' && tensor.shape[1] === module.shape[1]) {
        throw unusable(id, `its vocabulary, which has ${tensor.shape[0]} tokens where ${model} has ${module.shape[0]}`);
      }
      throw misfit(`its ${tensor.name} is [${tensor.shape}], where that model takes ${shape ? `[${shape}]` : 'none'}`);
    }
  }
}

function changesOf(tensors: StoredTensor[], adapter: string): Map<string, Change> {
  if (tensors.length === 0) throw new InputError(`The adapter ${adapter} holds no tensors. Save it again.`);
  const changes = new Map<string, Change>();
  for (const tensor of tensors) {
    const [ending, role] = Object.entries(ROLES).find(([ending]) => tensor.name.endsWith(`.${ending}`)) ?? [];
    const path = ending && tensor.name.slice(0, -ending.length - 1).replace(PEFT_PREFIX, '');
    if (!role || !path || path.includes('.lora_')) {
      throw unusable(adapter, `its tensor ${tensor.name}, which is no part of a plain LoRA`);
    }
    if (!FLOAT_BYTES[tensor.dtype]) throw unusable(adapter, `its tensor ${tensor.name}, which is ${tensor.dtype}`);
    const name = path.replace(NAME_PREFIX, '');
    changes.set(name, { ...changes.get(name), path, [role]: tensor });
  }
  return changes;
}

function tensorsOf(change: Change): StoredTensor[] {
  return Object.values(change).filter((value) => typeof value === 'object');
}

/** Of a matrix whose rows have `width` entries. */
export function transposed(values: Float32Array, width: number): Float32Array {
  const height = values.length / width;
  return values.map((_, at) => values[(at % height) * width + Math.floor(at / height)]);
}
