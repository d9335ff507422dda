import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as tar from 'tar';
import { expect, onTestFinished, test, vi } from 'vitest';
import { temporalBinary } from '../../server/binary.js';
import { scratchFolder, serve, sha256 } from '../lib/mock-hub.js';

/** A machine with an empty cache, an empty folder on PATH, and a mirror that serves `files`. */
async function machine(platform, arch, files) {
  const folder = await scratchFolder();
  const mirror = await serve(({ url }, response) => response.end(files[url.split('/').at(-1)] ?? 'something else'));
  vi.stubEnv('PATH', folder);
  vi.stubEnv('SKERRY_CACHE', join(folder, 'cache'));
  vi.stubEnv('SKERRY_TEMPORAL_MIRROR', mirror.url);
  const real = { platform: { value: process.platform }, arch: { value: process.arch } };
  Object.defineProperties(process, { platform: { value: platform }, arch: { value: arch } });
  onTestFinished(() => void (Object.defineProperties(process, real), vi.unstubAllEnvs()));
  return { folder, mirror };
}

test('a temporal on PATH is used, and nothing is fetched', async () => {
  const { folder, mirror } = await machine('linux', 'x64', {});
  await writeFile(join(folder, 'temporal'), 'program', { mode: 0o755 });
  expect(await temporalBinary()).toBe(join(folder, 'temporal'));
  expect(mirror.requests).toEqual([]);
});

test('a package that is not the pinned one is refused', async () => {
  await machine('linux', 'x64', {});
  await expect(temporalBinary()).rejects.toThrow(/checksum[^]*PATH/);
});

test.each([
  ['darwin', 'arm64', 'temporal_cli_1.7.0_darwin_arm64.tar.gz', 'temporal'],
  ['win32', 'x64', 'temporal_cli_1.7.0_windows_amd64.tar.gz', 'temporal.exe'],
])('%s on %s gets its own release, once', async (platform, arch, archive, name) => {
  const source = await scratchFolder();
  await writeFile(join(source, name), 'program');
  const bytes = await tar.create({ gzip: true, cwd: source }, [name]).concat();
  const listing = `${sha256('other')}  other.tar.gz\n${sha256(bytes)}  ${archive}\n`;
  const { mirror } = await machine(platform, arch, { [archive]: bytes, 'checksums.txt': listing });
  for (const binary of await Promise.all([temporalBinary(), temporalBinary()])) {
    expect(await readFile(binary, 'utf8')).toBe('program');
  }
  expect(mirror.requests).toHaveLength(2);
});
