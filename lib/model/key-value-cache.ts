import { Tensor } from 'onnxruntime-node';
import type { Architecture } from './architecture.js';

/**
 * The keys and values of a batch of lanes, kept outside the graph, which reads them in place.
 * There are two tensors a layer, each [lanes, key-value heads, stride, headSize]. Attention reads a whole stride,
 * so the stride stays near what is in use and widens in place, a quarter at a time.
 */
export class KeyValueCache {
  lanes = 0;
  stride = 0;
  private maxStride = 0;
  private buffers: Float32Array[] = [];

  constructor(private readonly architecture: Architecture) {}

  /** Starts with `lanes` empty lanes, and room for `maxLanes` lanes of `maxStride` tokens. */
  reset(lanes: number, maxLanes: number, maxStride: number): void {
    const { layers, keyValueHeads, headSize } = this.architecture;
    const size = maxLanes * keyValueHeads * maxStride * headSize;
    if (size > (this.buffers[0]?.length ?? 0)) {
      this.buffers = Array.from({ length: 2 * layers }, () => new Float32Array(size));
    }
    this.lanes = lanes;
    this.stride = 0;
    this.maxStride = maxStride;
    this.reserve(1);
  }

  /** A layer's lanes, from that of the first row to that of the last. */
  tensors(layer: number, rows: { lane: number }[]): { keys: Tensor; values: Tensor } {
    const [first, end] = [rows[0].lane, rows[rows.length - 1].lane + 1];
    const shape = [end - first, this.architecture.keyValueHeads, this.stride, this.architecture.headSize];
    const tensor = (buffer: Float32Array): Tensor =>
      new Tensor(buffer.subarray(first * this.laneSize(), end * this.laneSize()), shape);
    return { keys: tensor(this.buffers[2 * layer]), values: tensor(this.buffers[2 * layer + 1]) };
  }

  reserve(tokens: number): void {
    if (tokens <= this.stride) return;
    const { keyValueHeads, headSize } = this.architecture;
    const from = this.stride * headSize;
    this.stride = Math.min(this.maxStride, Math.ceil(tokens * 1.25) + 8);
    const to = this.stride * headSize;
    for (const buffer of this.buffers) {
      for (let row = this.lanes * keyValueHeads - 1; row >= 0; row--) {
        buffer.copyWithin(row * to, row * from, (row + 1) * from);
        // A mask cannot hide a NaN that an earlier member left here.
        buffer.fill(0, row * to + from, (row + 1) * to);
      }
    }
  }

  /** Stores one token's keys and values of a layer. Each begins with [key-value heads, headSize]. */
  write(layer: number, { lane, slot }: { lane: number; slot: number }, keys: Float32Array, values: Float32Array): void {
    const { keyValueHeads, headSize } = this.architecture;
    const [allKeys, allValues] = [this.buffers[2 * layer], this.buffers[2 * layer + 1]];
    for (let head = 0, from = 0; head < keyValueHeads; head++) {
      const start = ((lane * keyValueHeads + head) * this.stride + slot) * headSize;
      for (let to = start; to < start + headSize; to++, from++) {
        allKeys[to] = keys[from];
        allValues[to] = values[from];
      }
    }
  }

  copy(from: number, to: number): void {
    const size = this.laneSize();
    if (from !== to) for (const buffer of this.buffers) buffer.copyWithin(to * size, from * size, (from + 1) * size);
  }

  private laneSize(): number {
    return this.architecture.keyValueHeads * this.stride * this.architecture.headSize;
  }
}
