// Reads and writes safetensors files a piece at a time, so that no buffer is as large as a file.
import { open, type FileHandle } from 'node:fs/promises';
import { z } from 'zod';
import { InputError } from '../errors.js';
import { elementCount } from './architecture.js';

export interface StoredTensor {
  path: string;
  name: string;
  dtype: string;
  shape: number[];
  /** The byte range in the file. */
  start: number;
  bytes: number;
}

export interface TensorToWrite {
  name: string;
  dtype: string;
  shape: number[];
  bytes: number;
  read(): Promise<ArrayBufferView> | ArrayBufferView;
}

export const FLOAT_BYTES: Record<string, number | undefined> = { F32: 4, F16: 2, BF16: 2 };
/** Large enough for the disk's full speed, and far below the 2 GB that Node reads in one call. */
const PIECE_BYTES = 1 << 22;
/** The limit that the format itself sets. */
const MAX_HEADER_BYTES = 100e6;

const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(z.int().nonnegative()),
  data_offsets: z.tuple([z.int().nonnegative(), z.int().nonnegative()]),
});

export async function listTensors(path: string): Promise<StoredTensor[]> {
  return withFile(path, 'r', async (file) => {
    const { size } = await file.stat();
    try {
      const length = Number((await fill(file, Buffer.alloc(8), 0)).readBigUInt64LE());
      if (length > Math.min(size, MAX_HEADER_BYTES)) throw new Error('header too long');
      const header: object = JSON.parse((await fill(file, Buffer.alloc(length), 8)).toString());
      return Object.entries(header)
        .filter(([name]) => name !== '__metadata__')
        .map(([name, entry]) => {
          const { dtype, shape, data_offsets: range } = entrySchema.parse(entry);
          const bytes = range[1] - range[0];
          const width = FLOAT_BYTES[dtype];
          if (8 + length + range[1] > size || (width && bytes !== width * elementCount(shape))) throw new Error(name);
          return { path, name, dtype, shape, start: 8 + length + range[0], bytes };
        });
    } catch (cause) {
      throw new InputError(`${path} is cut short, or is not a safetensors file. Fetch it again.`, { cause });
    }
  });
}

/** A tensor cut into parts of these shapes' heights, from the top rows down. */
export function rowRanges(tensor: StoredTensor, parts: { shape: number[] }[]): StoredTensor[] {
  let end = tensor.start;
  return parts.map(({ shape: [rows] }) => {
    const bytes = (tensor.bytes / tensor.shape[0]) * rows;
    end += bytes;
    return { ...tensor, shape: tensor.shape.with(0, rows), start: end - bytes, bytes };
  });
}

/** Reads a tensor's bytes as they are. */
export function readInto<View extends ArrayBufferView>(tensor: StoredTensor, view: View): Promise<View> {
  return withFile(tensor.path, 'r', (file) => fill(file, view, tensor.start));
}

export function readFloats(tensor: StoredTensor): Promise<Float32Array> {
  const into = new Float32Array(elementCount(tensor.shape));
  return withFile(tensor.path, 'r', async (file) => {
    if (tensor.dtype === 'F32') return fill(file, into, tensor.start);
    const buffer = new Uint16Array(Math.min(into.length, PIECE_BYTES / 2));
    for (let done = 0; done < into.length; done += buffer.length) {
      const piece = await fill(file, buffer.subarray(0, into.length - done), tensor.start + 2 * done);
      widen(piece, halfTable(tensor.dtype), into.subarray(done));
    }
    return into;
  });
}

function widen(halves: Uint16Array, table: Float32Array, into: Float32Array): void {
  for (let i = 0; i < halves.length; i++) into[i] = table[halves[i]];
}

const halfTables = new Map<string, Float32Array>();

/** The value of each of the 65,536 bit patterns. */
function halfTable(dtype: string): Float32Array {
  const table =
    halfTables.get(dtype) ??
    (dtype === 'BF16'
      ? new Float32Array(Uint32Array.from({ length: 65536 }, (_, bits) => bits << 16).buffer)
      : Float32Array.from({ length: 65536 }, (_, bits) => float16Value(bits)));
  halfTables.set(dtype, table);
  return table;
}

function float16Value(bits: number): number {
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
}

/** Rounds to the nearest, and ties to even, as PyTorch does. */
export function toBfloat16(values: Float32Array): Uint16Array {
  const bits = new Uint32Array(values.buffer, values.byteOffset, values.length);
  const rounded = new Uint16Array(values.length);
  for (let i = 0; i < bits.length; i++) rounded[i] = (bits[i] + 0x7fff + ((bits[i] >>> 16) & 1)) >>> 16;
  return rounded;
}

export function writeTensors(path: string, tensors: TensorToWrite[]): Promise<void> {
  let offset = 0;
  const entries = tensors.map(({ name, dtype, shape, bytes }) => [
    name,
    { dtype, shape, data_offsets: [offset, (offset += bytes)] },
  ]);
  const json = Buffer.from(JSON.stringify({ __metadata__: { format: 'pt' }, ...Object.fromEntries(entries) }));
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, ' ');
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  return withFile(path, 'w', async (file) => {
    await file.writeFile(header);
    for (const tensor of tensors) for (const piece of pieces(await tensor.read())) await file.writeFile(piece);
    await file.sync();
  });
}

function* pieces({ buffer, byteOffset, byteLength }: ArrayBufferView): Generator<Uint8Array> {
  for (let done = 0; done < byteLength; done += PIECE_BYTES) {
    yield new Uint8Array(buffer, byteOffset + done, Math.min(PIECE_BYTES, byteLength - done));
  }
}

async function fill<View extends ArrayBufferView>(file: FileHandle, view: View, position: number): Promise<View> {
  for (const piece of pieces(view)) {
    const { bytesRead } = await file.read(piece, 0, piece.length, position);
    if (bytesRead < piece.length) throw new Error('The file of weights ended early.');
    position += bytesRead;
  }
  return view;
}

async function withFile<T>(path: string, flags: string, use: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path, flags);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}
