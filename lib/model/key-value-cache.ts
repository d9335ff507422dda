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

  static bytesPerToken({ layers, keyValueHeads, headSize }: Architecture): number {
    return 2 * layers * keyValueHeads * headSize * 4;
  }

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

  tensors(): Float32Array[] {
    return this.buffers.map((buffer) => buffer.subarray(0, this.lanes * this.laneSize()));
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

  /** Stores a lane's first `count` entries of a step's output, [lanes, key-value heads, width, headSize] a tensor. */
  write(lane: number, slot: number, count: number, width: number, entries: Float32Array[]): void {
    const { keyValueHeads, headSize } = this.architecture;
    this.buffers.forEach((buffer, tensor) => {
      for (let row = lane * keyValueHeads; row < (lane + 1) * keyValueHeads; row++) {
        const start = row * width * headSize;
        buffer.set(entries[tensor].subarray(start, start + count * headSize), (row * this.stride + slot) * headSize);
      }
    });
  }

  copy(from: number, to: number): void {
    const size = this.laneSize();
    if (from !== to) for (const buffer of this.buffers) buffer.copyWithin(to * size, from * size, (from + 1) * size);
  }

  private laneSize(): number {
    return this.architecture.keyValueHeads * this.stride * this.architecture.headSize;
  }
}
