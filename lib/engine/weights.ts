// A checkpoint's tensors on a device. Each goes there when it is first needed, and stays.
import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import type { Lora, ModelTensor } from '../model/adapter/adapter.js';
import { isMatrix, type TensorSpec } from '../model/architecture.js';
import { readFloats, readInto, type StoredTensor } from '../model/safetensors.js';
import { allFinished } from '../promises.js';
import { Conversions, type Converted } from './conversions.js';
import { rowLengths, scaleRows, type Matrix } from './matrices.js';
import type { Population } from './population.js';
import type { Device } from './runtime/device.js';
import { floats, zeros, type DeviceTensor, type ElementType } from './runtime/tensor.js';
import { addProduct, inSlices, type Rows } from './updates.js';

export interface WeightStorage {
  /** The tensors that may change, which are always held in float32. */
  evolving: TensorSpec[];
  /** Whether the other matrices of a 16-bit checkpoint are held in 16 bits. */
  halves: boolean;
  /** Whether the device keeps the base of the evolving tensors, which is otherwise read from the files again. */
  keepsBase: boolean;
}

const STORED_TYPES: Record<string, ElementType> = { F32: 'float32', F16: 'float16', BF16: 'bfloat16' };
/** Node has four threads for files and for calls into ONNX Runtime. */
const AT_ONCE = 4;
/** The elements of a matrix that pass through float32 on their way to 16 bits. */
const LOADED_AT_ONCE = 1 << 22;

export class Weights {
  /** Rises with every change. */
  revision = 0;
  private readonly conversions: Conversions;
  private readonly evolving: Set<string>;
  private readonly exact = new Map<string, Promise<DeviceTensor>>();
  private readonly base = new Map<string, DeviceTensor>();
  /** The copies that members run on, where those are not the exact tensors. A stale one is written over. */
  private readonly copies = new Map<string, Converted & { isStale: boolean }>();

  constructor(
    private readonly device: Device,
    private readonly stored: Map<string, ModelTensor>,
    private readonly storage: WeightStorage,
  ) {
    this.conversions = new Conversions(device);
    this.evolving = new Set(storage.evolving.map(({ name }) => name));
  }

  /** Float32, or the scaled float16 of products.ts. */
  tensor({ name, shape }: TensorSpec): Promise<DeviceTensor> {
    if (!this.exact.has(name)) {
      this.exact.set(name, this.load({ name, shape }));
      this.exact.get(name)!.catch(() => this.exact.delete(name));
    }
    return this.exact.get(name)!;
  }

  /** What a population's graphs are given for a tensor. */
  async forPopulation(spec: TensorSpec, { noise, mayRound }: Population, isMultiplied: boolean): Promise<Converted> {
    const { device, conversions } = this;
    const type = (mayRound && isMultiplied && device.backend.reduced) || 'float32';
    const isPerturbed = noise?.kind === 'dense' && noise.specs.some(({ name }) => name === spec.name);
    const isExact = type === 'float32' || (type === 'float16' && this.isStoredInHalf(spec));
    if (isExact && !isPerturbed) return { values: await this.tensor(spec) };

    let copy = this.copies.get(spec.name);
    if (copy?.values.type !== type) {
      this.copies.delete(spec.name);
      device.release(copy?.values, copy?.scales);
      this.copies.set(spec.name, (copy = { ...conversions.allocate(type, spec.shape), isStale: true }));
    }
    if (!copy.isStale && !isPerturbed) return copy;
    copy.isStale = true;
    // A matrix that is only ever multiplied in int8 need not be held in any other form.
    const isHeld = this.evolving.has(spec.name) || (this.exact.has(spec.name) && !this.isStoredInHalf(spec));
    const held = isHeld ? await this.tensor(spec) : undefined;
    const source = held ?? (await this.loadFloat32(spec));
    let member: DeviceTensor | undefined;
    try {
      if (isPerturbed) {
        member = await device.copy(source, type === 'float32' ? copy.values : device.allocate('float32', spec.shape));
        await noise.add(spec, member);
      }
      if (type !== 'float32') await conversions.toReducedPrecision(member ?? source, copy);
    } finally {
      device.release(held ? undefined : source, type === 'float32' ? undefined : member);
    }
    copy.isStale = isPerturbed;
    return copy;
  }

  /** Changes evolving tensors in place. */
  async change(
    specs: TensorSpec[],
    write: (spec: TensorSpec, tensor: DeviceTensor) => Promise<unknown>,
  ): Promise<void> {
    this.revision++;
    await this.forEach(specs, async (spec) => {
      const copy = this.copies.get(spec.name);
      if (copy) copy.isStale = true;
      await write(spec, await this.tensor(spec));
    });
  }

  /** Puts the checkpoint's values back. */
  restore(specs: TensorSpec[]): Promise<void> {
    return this.change(specs, (spec, tensor) => this.loadFloat32(spec, tensor));
  }

  async read(spec: TensorSpec): Promise<Float32Array> {
    return (await this.device.download(await this.tensor(spec))).data as Float32Array;
  }

  /** A tensor as it was before any change, which takes no room on the device afterwards. */
  async readBase(spec: TensorSpec): Promise<Float32Array> {
    const tensor = await this.loadFloat32(spec);
    return (await this.device.download(tensor).finally(() => this.device.release(tensor))).data as Float32Array;
  }

  async moments(spec: TensorSpec): Promise<{ mean: number; rms: number }> {
    return this.conversions.moments(await this.tensor(spec));
  }

  /** Works on several tensors at once, where the device allows it. It leaves no work behind when one fails. */
  async forEach<T>(specs: TensorSpec[], work: (spec: TensorSpec) => Promise<T>): Promise<T[]> {
    const limit = pLimit(this.device.backend.isAddressed ? Math.min(AT_ONCE, availableParallelism()) : 1);
    return allFinished(specs.map((spec) => limit(work, spec)));
  }

  private isStoredInHalf(spec: TensorSpec): boolean {
    const isFrozen = isMatrix(spec) && !this.evolving.has(spec.name);
    const { dtype, lora } = this.stored.get(spec.name)!;
    return this.storage.halves && isFrozen && dtype !== 'F32' && !lora;
  }

  private async load(spec: TensorSpec): Promise<DeviceTensor> {
    if (!this.isStoredInHalf(spec)) return this.loadFloat32(spec);
    const { device, conversions } = this;
    const stored = this.stored.get(spec.name)!;
    const [count, width] = spec.shape;
    const half = device.allocate('float16', spec.shape);
    const halve = async (from: number, to: number, rows: Rows): Promise<void> => {
      const start = stored.start + (from * stored.bytes) / count;
      const raw = await this.upload({ ...stored, start, shape: [to - from, width] });
      const wide = device.allocate('float32', raw.shape);
      await conversions.toFloat32(raw, wide);
      await conversions.toReducedPrecision(wide, { values: rows(half, from, to) });
      device.release(raw, wide);
    };
    await inSlices(device, spec.shape, halve, Math.ceil(LOADED_AT_ONCE / width));
    if (Number.isFinite((await conversions.moments(half)).rms)) return half;
    device.release(half);
    return this.loadFloat32(spec);
  }

  /** The checkpoint's values in float32, with what its adapter adds. */
  private async loadFloat32(spec: TensorSpec, into?: DeviceTensor): Promise<DeviceTensor> {
    const lora = await this.stored.get(spec.name)!.lora?.();
    const tensor = await this.loadStored(spec, into);
    if (lora) await this.merge(lora, tensor);
    return tensor;
  }

  private async merge({ rank, left, right, magnitudes }: Lora, matrix: DeviceTensor): Promise<void> {
    const { device } = this;
    const [rows, columns] = matrix.shape;
    await addProduct(device, matrix, { left: floats(left, [rank, rows]), right: floats(right, [rank, columns]) });
    if (!magnitudes) return;
    const values = (await device.download(matrix)) as Matrix;
    const factors = rowLengths(values).map((length, row) => length && magnitudes[row] / length);
    await device.copy(scaleRows(values, factors), matrix);
  }

  private async loadStored({ name, shape }: TensorSpec, into?: DeviceTensor): Promise<DeviceTensor> {
    const { device, base } = this;
    const raw = base.get(name) ?? (await this.upload(this.stored.get(name)!));
    if (this.storage.keepsBase && this.evolving.has(name)) base.set(name, raw);
    if (raw.type === 'float32' && !into && !base.has(name)) return raw;
    into ??= device.allocate('float32', shape);
    await this.conversions.toFloat32(raw, into).finally(() => base.has(name) || device.release(raw));
    return into;
  }

  private async upload(stored: StoredTensor): Promise<DeviceTensor> {
    const { device } = this;
    const type = STORED_TYPES[stored.dtype];
    if (type === 'bfloat16' && !device.backend.castsBfloat16) {
      return device.upload(floats(await readFloats(stored), stored.shape));
    }
    const tensor = zeros(type, stored.shape);
    await readInto(stored, tensor.data);
    return device.upload(tensor);
  }
}
