// Copies of a run's mean, which spare a worker the replay of many updates. They are a cache: any may be deleted.
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { TensorSpec } from '../model/architecture.js';
import { listTensors, readFloats, writeTensors } from '../model/safetensors.js';
import type { Weights } from '../model/weights.js';

export class Snapshots {
  constructor(private readonly folder: string) {}

  /** The latest generation up to `limit` that has a snapshot. */
  async latest(limit: number): Promise<number | undefined> {
    const names = await readdir(this.folder).catch(() => []);
    const generations = names.filter((name) => /^\d+\.safetensors$/.test(name)).map((name) => parseInt(name));
    return generations.filter((generation) => generation <= limit).sort((a, b) => b - a)[0];
  }

  /** Returns false, and may leave the weights half read, if the snapshot does not open. */
  async read(generation: number, weights: Weights): Promise<boolean> {
    try {
      for (const tensor of await listTensors(this.path(generation))) {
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
    await mkdir(this.folder, { recursive: true });
    // A full disk must not stop the run for the sake of a cache.
    await writeTensors(draft, tensors).then(
      () => rename(draft, this.path(generation)),
      () => undefined,
    );
    const kept = [await this.latest(generation), await this.latest(wanted)].map((index) => `${index}.safetensors`);
    for (const name of await readdir(this.folder)) if (!kept.includes(name)) await rm(join(this.folder, name));
  }

  private path(generation: number): string {
    return join(this.folder, `${generation}.safetensors`);
  }
}
