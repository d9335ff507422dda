/** Finds the Temporal CLI, which holds the server, or fetches a pinned one into the cache. */
import { chmod, mkdir, open, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { cacheFolder } from '../lib/cache.js';
import { sizeOf } from '../lib/files.js';
import { download, type OnProgress, reasonOf, request } from '../lib/network/download.js';
import { makeOnce } from '../lib/process/lock.js';
import { findProgram } from '../lib/process/path.js';

const VERSION = '1.7.0';
const CONDA_FORGE = 'https://conda.anaconda.org/conda-forge';
const CONDA_PACKAGE = {
  path: `linux-64/temporalio-cli-${VERSION}-h643be8f_0.conda`,
  sha256: 'e9f74c86435a94c29c3dd4118c68743d0e6ab871fb58a1413899a79a3b97eb72',
};
const RELEASES = 'https://github.com/temporalio/cli/releases/download';
/** The list of checksums is under a kilobyte, so only a dead connection takes this long. */
const LISTING_MS = 30_000;

export async function temporalBinary(onProgress?: OnProgress): Promise<string> {
  const name = process.platform === 'win32' ? 'temporal.exe' : 'temporal';
  const installed = findProgram(name);
  if (installed) return installed;

  const folder = join(cacheFolder(), 'temporal', `${VERSION}-${process.platform}-${process.arch}`);
  const binary = join(folder, name);
  const isThere = (): Promise<unknown> => sizeOf(binary);
  await makeOnce(join(folder, 'lock'), isThere, async () => {
    const draft = join(folder, 'draft');
    await mkdir(draft, { recursive: true });
    const fetchInto = process.platform === 'linux' && process.arch === 'x64' ? fetchCondaPackage : fetchRelease;
    try {
      await fetchInto(draft, name, (progress) => onProgress?.({ ...progress, file: 'Temporal server' }));
    } catch (error) {
      throw new Error(
        `Could not fetch the Temporal server. ${reasonOf(error)}\n` +
          'Check the network, set SKERRY_TEMPORAL_MIRROR, or install the Temporal CLI so that `temporal` is on PATH.',
      );
    }
    await publish(join(draft, name), binary);
    await rm(draft, { recursive: true });
  });
  return binary;
}

/** A .conda file is a zip that holds a Zstandard tar. The binary is 600 MB, so it is streamed. */
async function fetchCondaPackage(folder: string, name: string, onProgress: OnProgress): Promise<void> {
  const path = join(folder, 'package.conda');
  const url = `${mirrorOr(CONDA_FORGE)}/${CONDA_PACKAGE.path}`;
  await download({ url, path, checksum: { kind: 'sha256', hex: CONDA_PACKAGE.sha256 }, onProgress });

  const [{ unzipSync }, { Decompress }, tar] = await Promise.all([import('fflate'), import('fzstd'), import('tar')]);
  const [packed] = Object.values(unzipSync(await readFile(path), { filter: (file) => file.name.startsWith('pkg-') }));
  const unpack = tar.extract({ cwd: folder, strip: 1, strict: true, sync: true }, [`bin/${name}`]);
  const stream = new Decompress((block) => unpack.write(Buffer.from(block)));
  const step = 1 << 16;
  for (let at = 0; at < packed.length; at += step) {
    stream.push(packed.subarray(at, at + step), at + step >= packed.length);
    // Both steps block, so signals and the progress bar get a turn in between.
    await nextTurn();
  }
  unpack.end();
}

/** Elsewhere the same version comes from Temporal's own release, checked against that release's list of hashes. */
async function fetchRelease(folder: string, name: string, onProgress: OnProgress): Promise<void> {
  const system = process.platform === 'win32' ? 'windows' : process.platform;
  const archive = `temporal_cli_${VERSION}_${system}_${process.arch === 'x64' ? 'amd64' : process.arch}.tar.gz`;
  const release = `${mirrorOr(RELEASES)}/v${VERSION}`;
  const listing = await request(`${release}/checksums.txt`, { signal: AbortSignal.timeout(LISTING_MS) });
  if (!listing.ok) throw new Error(`Its list of checksums answered ${listing.status}.`);
  const line = (await listing.text()).split('\n').find((entry) => entry.trim().endsWith(` ${archive}`));
  if (!line) throw new Error(`It has no build for ${process.platform} on ${process.arch}.`);

  const path = join(folder, archive);
  const checksum = { kind: 'sha256', hex: line.slice(0, 64) } as const;
  await download({ url: `${release}/${archive}`, path, checksum, onProgress });
  const tar = await import('tar');
  await tar.extract({ file: path, cwd: folder, strict: true }, [name]);
}

function mirrorOr(address: string): string {
  return process.env.SKERRY_TEMPORAL_MIRROR?.replace(/\/+$/, '') || address;
}

/** Flushed first, so that a power cut cannot leave half a binary under the final name. */
async function publish(draft: string, binary: string): Promise<void> {
  await chmod(draft, 0o755);
  const file = await open(draft, 'r+');
  await file.sync().finally(() => file.close());
  await rename(draft, binary);
}
