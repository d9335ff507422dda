import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export const COMMIT = 'c0ffee'.padEnd(40, '1');
export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

export async function scratchFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'skerry-'));
  onTestFinished(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}

/** A loopback server that lives as long as the test, and lists the requests that it got. */
export async function serve(handler) {
  const requests = [];
  const server = createServer((request, response) => handler(request, response, requests.push(request)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

export function sendBytes(request, response, bytes) {
  const from = Number(/\d+/.exec(request.headers.range ?? '0')[0]);
  if (from >= bytes.length) return response.writeHead(416).end();
  response.writeHead(from ? 206 : 200, { 'content-length': bytes.length - from }).end(bytes.subarray(from));
}

/** Answers as huggingface.co does: weights redirect to another origin, and small files carry Git's hash. */
export async function mockHub(files) {
  const storage = await serve((request, response) => sendBytes(request, response, files[request.url.slice(1)]));
  const hub = await serve((request, response) => {
    const { pathname, searchParams } = new URL(request.url, hub.url);
    const [, id, route, name] = /^(?:\/api)?(?:\/datasets)?\/(.+)\/(resolve|revision|tree)\/[^/]+\/?(.*)$/.exec(
      pathname,
    );
    const refuse = (status, code) => response.writeHead(status, { 'x-error-code': code }).end();
    if (id === 'acme/gated' && request.headers.authorization !== 'Bearer secret') return refuse(401, 'GatedRepo');
    if (!['acme/tiny', 'acme/gated'].includes(id)) return refuse(401, 'RepoNotFound');
    if (route === 'revision') return response.end(JSON.stringify({ sha: COMMIT }));
    if (route === 'tree') {
      // One file a page.
      const paths = Object.keys(files).filter((path) => !name || path.startsWith(`${decodeURIComponent(name)}/`));
      const at = Number(searchParams.get('cursor'));
      if (paths.length === 0) return refuse(404, 'EntryNotFound');
      if (at + 1 < paths.length) response.setHeader('link', `<${hub.url}${pathname}?cursor=${at + 1}>; rel="next"`);
      return response.end(JSON.stringify([{ type: 'file', path: paths[at], size: files[paths[at]].length }]));
    }
    const bytes = files[name];
    if (!bytes) return refuse(404, 'EntryNotFound');
    response.setHeader('x-repo-commit', COMMIT);
    if (name.endsWith('.safetensors')) {
      const linked = { 'x-linked-etag': `"${sha256(bytes)}"`, 'x-linked-size': bytes.length };
      return response.writeHead(302, { location: `${storage.url}/${name}`, ...linked }).end();
    }
    response.setHeader('etag', `"${createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex')}"`);
    sendBytes(request, response, bytes);
  });
  return { hub, storage };
}
