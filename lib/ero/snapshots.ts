// Copies of a run's mean, which spare a worker the replay of many updates. They are a cache: any may be deleted.
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { digestOf } from '../download.js';
import type { TensorSpec } from '../model/architecture.js';
import { listTensors, readFloats, writeTensors } from '../model/safetensors.js';
import type { Weights } from '../model/weights.js';

export class Snapshots {
  constructor(private readonly folder: string) {}

  /** The latest generation up to `limit` that has a snapshot. */
  async latest(limit: number): Promise<number | undefined> {
    const generations = (await this.names()).map((name) => parseInt(name));
    return generations.filter((generation) => generation <= limit).sort((a, b) => b - a)[0];
  }

  /** Returns false, and may leave the weights half read, if the snapshot is damaged. */
  async read(generation: number, weights: Weights): Promise<boolean> {
    try {
      const path = join(
        this.folder,
        (await this.names()).find((name) => parseInt(name) === generation)!,
      );
      if (!path.endsWith(`-${await digestOf(path, 'sha256')}.safetensors`)) return false;
      for (const tensor of await listTensors(path)) {
        weights.changed(tensor.name);
        await readFloats(tensor, weights.get(tensor.name));
      }
      return true;
    } catch {
      return false;
    }
  }

  /** Keeps only this one and the latest from which generation `wanted` can be reached. */
  async write(generation: number, specs: TensorSpec[], weights: Weights, wanted: number): Promise<void> {
    const draft = join(this.folder, 'draft');
    const tensors = specs.map(({ name, shape }) => {
      const data = weights.get(name)!;
      return { name, shape, dtype: 'F32', bytes: data.byteLength, read: () => data };
    });
    try {
      await mkdir(this.folder, { recursive: true });
      await writeTensors(draft, tensors);
      await rename(draft, join(this.folder, `${generation}-${await digestOf(draft, 'sha256')}.safetensors`));
    } catch {
      // A full disk must not stop the run for the sake of a cache.
    }
    const kept = [await this.latest(generation), await this.latest(wanted)];
    for (const name of await readdir(this.folder).catch(() => [])) {
      if (!kept.includes(parseInt(name))) await rm(join(this.folder, name), { force: true });
    }
  }

  /** Each is named by its generation and its hash. */
  private async names(): Promise<string[]> {
    return (await readdir(this.folder).catch(() => [])).filter((name) => /^\d+-\w+\.safetensors$/.test(name));
  }
}
