import { createHash } from 'node:crypto';

/** Names a stream of random numbers, such as `[seed, 'batch', generation]`. Different paths give unrelated streams. */
export type SeedPath = readonly (string | number)[];

/** The two 32-bit words that key a stream. Stored runs depend on this, so golden vectors pin it. */
export function streamKey(path: SeedPath): [number, number] {
  const digest = createHash('sha256').update(JSON.stringify(path)).digest();
  return [digest.readInt32LE(0), digest.readInt32LE(4)];
}

function mix(x: number): number {
  x = Math.imul(x ^ (x >>> 16), 0x21f0aaad);
  x = Math.imul(x ^ (x >>> 15), 0x735a2d97);
  return x ^ (x >>> 15);
}

/** Word number `counter` of a stream. Any word can be had without the ones before it. */
export function streamWord(key0: number, key1: number, counter: number): number {
  return mix(mix((counter + key0) | 0) ^ key1) >>> 0;
}

export class Random {
  private readonly key: [number, number];
  private counter = 0;

  constructor(...path: SeedPath) {
    this.key = streamKey(path);
  }

  /** Uniform in [0, 1). */
  next(): number {
    return streamWord(this.key[0], this.key[1], this.counter++) / 2 ** 32;
  }

  /** Uniform in 0 … count − 1. */
  int(count: number): number {
    return Math.floor(this.next() * count);
  }

  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.next())) * Math.cos(2 * Math.PI * this.next());
  }

  pick<T>(items: readonly T[]): T {
    return items[this.int(items.length)];
  }

  /** `count` distinct indices below `total`, in random order, in time that does not depend on `total`. */
  indices(total: number, count: number = total): number[] {
    const moved = new Map<number, number>();
    return Array.from({ length: Math.min(count, total) }, (_, i) => {
      const j = i + this.int(total - i);
      const chosen = moved.get(j) ?? j;
      moved.set(j, moved.get(i) ?? i);
      return chosen;
    });
  }

  shuffled<T>(items: readonly T[]): T[] {
    return this.indices(items.length).map((index) => items[index]);
  }

  /**
   * Weighted sampling without replacement: an item's chance to come next is proportional to 1 / `rarity`.
   * Each draws an exponential key, and the keys are sorted (Efraimidis and Spirakis).
   */
  shuffledByRarity<T>(items: readonly T[], rarity: (item: T, index: number) => number): T[] {
    return items
      .map((item, index) => ({ item, key: -Math.log(1 - this.next()) * rarity(item, index) }))
      .sort((a, b) => a.key - b.key)
      .map(({ item }) => item);
  }
}
