// What the earlier stages built of the latest programs, so that measuring one again takes only the last stage.
import { lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { timeOf } from '../../sandbox/working-folder.js';
import type { Failure, Reading } from '../measurement.js';
import type { Stage } from './stage.js';

export interface Build {
  ok: true;
  /** Undefined if no stage kept its files. */
  folder?: string;
  readings: [Stage, Reading][];
}

/** A would-be best is measured again after the evaluations that were waiting, which are about a generation's. */
const KEPT_BUILDS = 16;

export class Builds {
  /** The one that was used last comes last. */
  private readonly kept = new Map<string, { build: Promise<Build | Failure>; users: number }>();

  /** A failure is not kept. */
  async with<T>(
    key: string,
    make: () => Promise<Build | Failure>,
    use: (build: Build) => Promise<T>,
  ): Promise<T | Failure> {
    const entry = this.kept.get(key) ?? { build: make(), users: 0 };
    this.kept.delete(key);
    this.kept.set(key, entry);
    entry.users++;
    let build: Build | Failure | undefined;
    try {
      build = await entry.build;
      return build.ok ? await use(build) : build;
    } finally {
      entry.users--;
      if (!build?.ok && this.kept.get(key) === entry) this.kept.delete(key);
      await this.trim();
    }
  }

  private async trim(): Promise<void> {
    const old = [...this.kept].slice(0, -KEPT_BUILDS).filter(([, { users }]) => users === 0);
    for (const [key] of old) this.kept.delete(key);
    for (const [, { build }] of old) await removeFolder(((await build) as Build).folder);
  }
}

/** The files of a kept folder that are new, or were written again. No link is followed. */
export async function changedFiles(folder: string, from: string | undefined, within = ''): Promise<string[]> {
  const paths: string[] = [];
  for (const name of await readdir(join(folder, within))) {
    const path = join(within, name);
    const [now, before] = [
      await lstat(join(folder, path)),
      from && (await lstat(join(from, path)).catch(() => undefined)),
    ];
    if (now.isDirectory())
      paths.push(...(await changedFiles(folder, before && before.isDirectory() ? from : undefined, path)));
    else if (now.isFile() && !(before && timeOf(before) === timeOf(now))) paths.push(path);
  }
  return paths;
}

export async function removeFolder(folder: string | undefined): Promise<void> {
  if (folder !== undefined) await rm(folder, { recursive: true, force: true });
}
