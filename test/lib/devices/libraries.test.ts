import { lstatSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { cudaLibraries } from '../../../lib/devices/libraries.js';
import { NVIDIA_WHEELS, PROVIDER, PROVIDER_VERSION } from '../../../lib/devices/wheels.js';
import { scratch } from '../../support/models.js';
import { canImitate, compileLibrary } from '../../support/nvidia.js';
import { sendBytes, serve, sha256 } from '../mock-hub.js';

// Under names that no machine has, whatever CUDA it has installed.
vi.mock('../../../lib/devices/wheels.js', async (original) => {
  const pins = await original();
  const renamed = (wheel) => ({ ...wheel, libraries: wheel.libraries.map((name) => `mock-${name}`) });
  return { ...pins, NVIDIA_WHEELS: pins.NVIDIA_WHEELS.map(renamed) };
});

/** An empty cache, and a mirror of small wheels whose hashes are then the pinned ones. */
async function mirror() {
  const files = {};
  for (const wheel of [PROVIDER, ...NVIDIA_WHEELS]) {
    const entries = [...wheel.libraries, 'unwanted.so'].map((name) => [`package/lib/${name}`, Buffer.from(name)]);
    wheel.sha256 = sha256((files[`/${wheel.path}`] = zipSync(Object.fromEntries(entries))));
  }
  const server = await serve((request, response) => sendBytes(request, response, files[request.url]));
  vi.stubEnv('SKERRY_CACHE', scratch());
  vi.stubEnv('SKERRY_PYPI_MIRROR', `${server.url}/`);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { files, fetched: () => server.requests.map(({ url }) => basename(url).split('-')[0]) };
}

test('the provider is of the one version of onnxruntime-node that can be installed', () => {
  const require = createRequire(import.meta.url);
  expect(require('../../../package.json').dependencies['onnxruntime-node']).toBe(PROVIDER_VERSION);
  expect(require('onnxruntime-node/package.json').version).toBe(PROVIDER_VERSION);
});

describe.runIf(canImitate)('from a mirror', () => {
  test('commands that start together fetch each wheel once, and keep only its libraries', async () => {
    const { fetched } = await mirror();
    const titles = new Set();
    const [paths, same] = await Promise.all([0, 1].map(() => cudaLibraries(({ file }) => titles.add(file))));
    expect([same, await cudaLibraries()]).toEqual([paths, paths]);
    expect(fetched()).toEqual(['onnxruntime_gpu', 'nvidia_cuda_runtime', 'nvidia_cublas', 'nvidia_curand']);
    expect(titles).toContain('cuBLAS');

    const runtime = paths.pop();
    expect(paths.map((path) => readFileSync(path, 'utf8'))).toEqual(
      NVIDIA_WHEELS.flatMap(({ libraries }) => libraries),
    );
    expect(lstatSync(runtime).isFile()).toBe(true);
    expect(readdirSync(dirname(runtime)).sort()).toEqual(['libonnxruntime.so.1', ...PROVIDER.libraries, 'lock'].sort());
  });

  test('a wheel is not fetched if the machine can load all its libraries', async () => {
    const { fetched } = await mirror();
    const own = scratch();
    for (const name of ['mock-libcurand.so.10', 'mock-libcublas.so.13']) compileLibrary(join(own, name));
    vi.stubEnv('LD_LIBRARY_PATH', own);
    expect((await cudaLibraries()).join()).not.toContain('curand');
    expect(fetched()).toEqual(['onnxruntime_gpu', 'nvidia_cuda_runtime', 'nvidia_cublas']);
  });

  test('a library that has gone from the cache is fetched again, alone', async () => {
    const { fetched } = await mirror();
    const paths = await cudaLibraries();
    rmSync(paths[0]);
    expect(await cudaLibraries()).toEqual(paths);
    expect(fetched().slice(4)).toEqual(['nvidia_cuda_runtime']);
  });

  test('a wheel that is not the pinned one is refused', async () => {
    const { files } = await mirror();
    files[`/${PROVIDER.path}`] = zipSync({ [PROVIDER.libraries[0]]: Buffer.from('other') });
    await expect(cudaLibraries()).rejects.toThrow('checksum');
    expect(readdirSync(process.env.SKERRY_CACHE, { recursive: true }).join()).not.toContain('.so');
  });
});
