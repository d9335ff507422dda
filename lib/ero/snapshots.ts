// Copies of a run's mean, which spare a worker the replay of many updates. They are a cache: any may be deleted.
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Engine } from '../engine/engine.js';
import { floats } from '../engine/runtime/tensor.js';
import { NativeError } from '../errors.js';
import { PRIVATE_FOLDER } from '../home-folder.js';
import { elementCount, type TensorSpec } from '../model/architecture.js';
import { listTensors, readFloats, writeTensors } from '../model/safetensors.js';
import { digestOf } from '../files.js';

export class Snapshots {
  constructor(
    private readonly folder: string,
    private readonly engine: Engine,
  ) {}

  /** The latest generation up to `limit` that has a snapshot. */
  async latest(limit: number): Promise<number | undefined> {
    const generations = (await this.names()).map((name) => parseInt(name));
    return generations.filter((generation) => generation <= limit).sort((a, b) => b - a)[0];
  }

  /** Returns false, and may leave the weights half read, if the snapshot is damaged. */
  async read(generation: number, specs: TensorSpec[]): Promise<boolean> {
    try {
      const path = join(
        this.folder,
        (await this.names()).find((name) => parseInt(name) === generation)!,
      );
      if (!path.endsWith(`-${await digestOf(path, 'sha256')}.safetensors`)) return false;
      const { device, weights } = this.engine;
      const stored = new Map((await listTensors(path)).map((tensor) => [tensor.name, tensor]));
      await weights.change(specs, async ({ name, shape }, tensor) =>
        device.copy(floats(await readFloats(stored.get(name)!), shape), tensor),
      );
      return true;
    } catch (error) {
      if (error instanceof NativeError) throw error;
      return false;
    }
  }

  /** Keeps only this one and the latest from which generation `wanted` can be reached. */
  async write(generation: number, specs: TensorSpec[], wanted: number): Promise<void> {
    const draft = join(this.folder, 'draft');
    const { weights } = this.engine;
    const tensors = specs.map((spec) => ({
      ...spec,
      dtype: 'F32',
      bytes: 4 * elementCount(spec.shape),
      read: () => weights.read(spec),
    }));
    try {
      await mkdir(this.folder, PRIVATE_FOLDER);
      await writeTensors(draft, tensors);
      await rename(draft, join(this.folder, `${generation}-${await digestOf(draft, 'sha256')}.safetensors`));
    } catch (error) {
      if (error instanceof NativeError) throw error;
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
