// Fetches the CUDA provider into the cache, with those of NVIDIA's libraries that the machine lacks.
import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { cacheFolder } from '../cache.js';
import { makeOnce } from '../process/lock.js';
import { sizeOf } from '../files.js';
import { download, type OnProgress } from '../network/download.js';
import { probe } from './probe.js';
import { NVIDIA_WHEELS, PROVIDER, type Wheel } from './wheels.js';

export const MIRROR_VARIABLE = 'SKERRY_PYPI_MIRROR';
const PYPI = 'https://files.pythonhosted.org';

export function cudaFolder(): string {
  return join(cacheFolder(), 'cuda');
}

/** What a `Gpu` needs as its `libraries`. */
export async function cudaLibraries(onProgress?: OnProgress): Promise<string[]> {
  const wheels = await missingWheels(NVIDIA_WHEELS);
  for (const wheel of [PROVIDER, ...wheels]) await fetchWheel(wheel, onProgress);
  return [...wheels.flatMap(pathsOf), await runtimeBesideProvider()];
}

/** A wheel's libraries are of one build, so the machine's own count only if it has them all. */
async function missingWheels(wheels: Wheel[]): Promise<Wheel[]> {
  if (await allExist(wheels.flatMap(pathsOf))) return wheels;
  const own = await probe(
    'loadable',
    wheels.flatMap(({ libraries }) => libraries),
  );
  return wheels.filter(({ libraries }) => !libraries.every((library) => own.includes(library)));
}

async function fetchWheel(wheel: Wheel, onProgress?: OnProgress): Promise<void> {
  const folder = folderOf(wheel);
  await fillOnce(folder, pathsOf(wheel), async () => {
    const draft = join(folder, 'draft');
    const archive = join(draft, 'wheel.zip');
    await download({
      url: `${process.env[MIRROR_VARIABLE]?.replace(/\/+$/, '') || PYPI}/${wheel.path}`,
      path: archive,
      checksum: { kind: 'sha256', hex: wheel.sha256 },
      onProgress: (progress) => onProgress?.({ ...progress, file: wheel.title }),
    });
    // yauzl streams through Node's zlib, which unpacks these large files several times as fast as fflate does.
    const zip = await (await import('yauzl')).openPromise(archive);
    for await (const entry of zip.eachEntry()) {
      const name = basename(entry.fileName);
      if (wheel.libraries.includes(name))
        await writeAtomically(await zip.openReadStreamPromise(entry), join(folder, name));
    }
    await rm(draft, { recursive: true });
  });
}

/** ONNX Runtime looks for providers in its own folder, and a link would lead it back to the npm package's. */
async function runtimeBesideProvider(): Promise<string> {
  // Imported late, so that a command which runs no model loads no native code.
  const original = (await import('../engine/runtime/api.js')).packagedLibrary();
  const folder = folderOf(PROVIDER);
  const copy = join(folder, basename(original));
  await fillOnce(folder, [copy], () => writeAtomically(createReadStream(original), copy));
  return copy;
}

function fillOnce(folder: string, paths: string[], make: () => Promise<void>): Promise<void> {
  return makeOnce(join(folder, 'lock'), () => allExist(paths), make);
}

/** Flushed first, so that a power cut cannot leave half a library under the final name. */
async function writeAtomically(bytes: Readable, path: string): Promise<void> {
  const draft = `${path}.draft`;
  await pipeline(bytes, createWriteStream(draft, { flush: true }));
  await rename(draft, path);
}

async function allExist(paths: string[]): Promise<boolean> {
  return (await Promise.all(paths.map(sizeOf))).every(Boolean);
}

/** A wheel's file name starts with its package and version. */
function folderOf({ path }: Wheel): string {
  return join(cudaFolder(), basename(path).split('-', 2).join('-'));
}

function pathsOf(wheel: Wheel): string[] {
  return wheel.libraries.map((library) => join(folderOf(wheel), library));
}
