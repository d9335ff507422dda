import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { download } from '../../../lib/network/download.js';
import { built, startScript } from '../../support/processes.js';
import { scratchFolder, sendBytes, serve, sha256 } from '../mock-hub.js';

const bytes = Buffer.from(Array.from({ length: 30_000 }, (_, index) => index).join());
const checksum = { kind: 'sha256', hex: sha256(bytes) };

async function jobFor(handler) {
  const { url, requests } = await serve(handler);
  const job = { url: `${url}/file`, path: join(await scratchFolder(), 'file'), checksum };
  return { job, ranges: () => requests.map(({ headers }) => headers.range) };
}

/** The first reply stops short and stays open. */
const stallsOnce =
  (start, then = sendBytes) =>
  (request, response, count) =>
    count === 1
      ? response.writeHead(200, { 'content-length': bytes.length }).write(start)
      : then(request, response, bytes);

const expectWhole = async ({ path }) => expect(sha256(await readFile(path))).toBe(checksum.hex);

test('a download that was killed continues where it stopped', async () => {
  const { job, ranges } = await jobFor(stallsOnce(bytes.subarray(0, 5000)));
  const first = startScript(`
    import { download } from ${built('lib/network/download.js')};
    await download({ ...${JSON.stringify(job)}, onProgress: ({ done }) => done === 5000 && console.log('there') });`);
  await first.nextLine();
  await first.kill();
  expect(existsSync(job.path)).toBe(false);
  await download(job);
  expect(ranges()).toEqual([undefined, 'bytes=5000-']);
  await expectWhole(job);
});

test.each([
  ['a silent connection', stallsOnce(bytes.subarray(0, 5000))],
  ['a server that ignores ranges', stallsOnce(bytes.subarray(0, 5000), (_, response) => response.end(bytes))],
  ['damage in the bytes that were kept', stallsOnce(Buffer.alloc(5000))],
  ['a busy server', (request, response, count) => (count < 3 ? response.writeHead(503).end() : response.end(bytes))],
])('a download outlasts %s', async (_, handler) => {
  const { job } = await jobFor(handler);
  await download({ ...job, stallMs: 500 });
  await expectWhole(job);
});

test('a file with the wrong content is never kept', async () => {
  const { job } = await jobFor((_, response) => response.end('<html>Please log in</html>'));
  await expect(download(job)).rejects.toThrow(/checksum/);
  expect(existsSync(job.path)).toBe(false);
});

test('processes that want one file fetch it once', async () => {
  const { job, ranges } = await jobFor((_, response) => setTimeout(() => response.end(bytes), 400));
  const source = `import { download } from ${built('lib/network/download.js')}; await download(${JSON.stringify(job)});`;
  const exits = await Promise.all([1, 2, 3].map(() => startScript(source).exited));
  expect(exits.map(([status]) => status)).toEqual([0, 0, 0]);
  expect(ranges()).toHaveLength(1);
  await expectWhole(job);
});
