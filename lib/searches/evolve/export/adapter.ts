// The winner as changes to the plain checkpoint, in the forms that a PEFT adapter has.
import { availableParallelism } from 'node:os';
import type { Engine } from '../../../engine/engine.js';
import { Algebra, plus, rowLengths, scaleRows, type Matrix } from '../../../engine/matrices.js';
import { floats } from '../../../engine/runtime/tensor.js';
import { compress } from '../../../engine/subspace.js';
import type { Lora, ModelTensor } from '../../../model/adapter/adapter.js';
import { EMBEDDING, HEAD, modulesOf, type Module } from '../../../model/adapter/modules.js';
import type { ModuleChange } from '../../../model/adapter/writing.js';
import type { Checkpoint } from '../../../model/checkpoint.js';
import type { ChangedTensors } from '../../../model/export.js';
import { readFloats } from '../../../model/safetensors.js';
import { sum } from '../../../statistics.js';
import { DEFAULT_RANK } from '../settings.js';

/** By default a matrix's change may lose a hundredth of its norm, which is a few times what bfloat16 rounds away. */
const TOLERANCE = 1e-4;
/** Under a rank that was given, only what is left of float32's rounding ends the factors sooner. */
const ROUNDING = 1e-8;

export interface Compression {
  /** The largest rank in the adapter, with that of the adapter that the run started from. */
  rank: number;
  /** The share of the squared norm of the run's changes to matrices that it holds. */
  kept: number;
}

/** The winner's tensors, where they are not the checkpoint's stored ones. */
export interface Winner extends ChangedTensors {
  hasEvolved(name: string): boolean;
}

export async function adapterOf(
  { checkpoint, engine }: { checkpoint: Checkpoint; engine: Engine },
  winner: Winner,
  rank?: number,
): Promise<Compression & { changes: Map<string, ModuleChange> }> {
  const { architecture, adapted } = checkpoint;
  const algebra = new Algebra(engine.device, availableParallelism());
  const limit = rank ? { rank, tolerance: ROUNDING } : { rank: DEFAULT_RANK, tolerance: TOLERANCE };
  const tensors = await checkpoint.tensors();
  const isDora = adapted?.adapter.config.use_dora;
  const errors: { total: number; lost: number }[] = [];

  const differs = (name: string): boolean => winner.has(name) || tensors.get(name)!.isReplaced === true;
  const final = (name: string): Promise<Float32Array> =>
    winner.has(name) ? winner.read(name) : readFloats(tensors.get(name)!);

  /** The starting adapter's factors as they are, and after them the run's change, compressed. */
  const loraOf = async (module: Module): Promise<Lora | undefined> => {
    const { shape, parts } = module;
    const start = await startingLora(parts.map(({ name }) => tensors.get(name)!));
    if (!parts.some(({ name }) => winner.hasEvolved(name))) return start;
    const [before, after] = [
      await wholeOf(module, (part) => engine.weights.readBase(part)),
      await wholeOf(module, ({ name }) => final(name)),
    ];
    let change = plus(after, -1, before);
    if (start?.magnitudes) {
      // DoRA scales the rows after it has added the product, so the change goes in divided by those scales.
      const product = await algebra.product(
        floats(start.left, [start.rank, shape[0]]),
        floats(start.right, [start.rank, shape[1]]),
        { transA: 1 },
      );
      const lengths = rowLengths(plus(await wholeOf(module, ({ name }) => readFloats(tensors.get(name)!)), 1, product));
      change = scaleRows(
        change,
        start.magnitudes.map((magnitude, row) => magnitude && lengths[row] / magnitude),
      );
    }
    const added = await compress(algebra, change, limit);
    if (!added) return start;
    errors.push({ total: added.total, lost: added.lost });
    return {
      rank: (start?.rank ?? 0) + added.right.shape[0],
      left: joined([start?.left, added.left.data]),
      right: joined([start?.right, added.right.data]),
      magnitudes: isDora ? Float32Array.from(rowLengths(after)) : undefined,
    };
  };

  const modules = modulesOf(architecture);
  const changes = new Map<string, ModuleChange>();
  for (const [name, own] of modules) {
    // PEFT unties a matrix that it saves, so a tied one is saved under both its names.
    const module = name === HEAD && architecture.tied ? modules.get(EMBEDDING)! : own;
    const { shape, parts, bias } = module;
    const isProjection = shape.length === 2 && name.startsWith('layers.');
    const isWhole = parts.some((part) => (isProjection ? tensors.get(part.name)!.isReplaced : differs(part.name)));
    const change: ModuleChange = {
      lora: isProjection && !isWhole ? await loraOf(module) : undefined,
      weight: isWhole ? async () => (await wholeOf(module, (part) => final(part.name))).data : undefined,
      bias: bias && (isWhole || differs(bias.name)) ? () => final(bias.name) : undefined,
    };
    if (change.lora ?? change.weight ?? change.bias) changes.set(name, change);
  }

  const ranks = [...changes.values()].flatMap(({ lora }) => lora?.rank ?? []);
  if (ranks.length === 0) {
    // PEFT loads no adapter without a LoRA, so one matrix gets factors of zeros.
    const [name, { shape }] = [...modules].findLast(
      ([name, { shape }]) => shape.length === 2 && name !== HEAD && !changes.get(name)?.weight,
    )!;
    changes.set(name, {
      ...changes.get(name),
      lora: { rank: 1, left: new Float32Array(shape[0]), right: new Float32Array(shape[1]) },
    });
  }
  const kept = errors.length > 0 ? 1 - sum(errors.map(({ lost }) => lost)) / sum(errors.map(({ total }) => total)) : 1;
  return { changes, rank: Math.max(1, ...ranks), kept };
}

async function wholeOf(
  { shape, parts }: Module,
  read: (part: Module['parts'][0]) => Promise<Float32Array>,
): Promise<Matrix> {
  const values: Float32Array[] = [];
  for (const part of parts) values.push(await read(part));
  return floats(joined(values), shape);
}

/** The parts of a fused matrix share their right factor, and each has some columns of the left. */
async function startingLora(parts: ModelTensor[]): Promise<Lora | undefined> {
  if (!parts[0].lora) return undefined;
  const loras = await Promise.all(parts.map((part) => part.lora!()));
  const [{ rank, right, magnitudes }] = loras;
  const rowOfLeft = (row: number): Float32Array[] =>
    loras.map(({ left }) => left.subarray((row * left.length) / rank, ((row + 1) * left.length) / rank));
  const left = joined([...Array(rank).keys()].flatMap(rowOfLeft));
  return { rank, left, right, magnitudes: magnitudes && joined(loras.map((lora) => lora.magnitudes)) };
}

function joined(arrays: (Float32Array | undefined)[]): Float32Array {
  const whole = new Float32Array(sum(arrays.map((array) => array?.length ?? 0)));
  let done = 0;
  for (const array of arrays) {
    if (array) whole.set(array, done);
    done += array?.length ?? 0;
  }
  return whole;
}
