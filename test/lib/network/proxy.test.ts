import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { ServerChat } from '../../../lib/chat/server.js';
import { chatSettings } from '../../../lib/chat/settings.js';
import { download } from '../../../lib/network/download.js';
import { InputError } from '../../../lib/errors.js';
import { askedWait } from '../../../lib/network/http.js';
import { proxyFor } from '../../../lib/network/proxy.js';
import { BucketStore } from '../../../lib/store/bucket.js';
import { clusterSettings, connect } from '../../../workers/cluster/connection.js';
import { Workers } from '../../../workers/worker.js';
import { completion, scriptedServer } from '../chat/scripted.js';
import { scratchFolder, serve, sha256 } from '../mock-hub.js';

const ask = (baseUrl) => new ServerChat(chatSettings.parse({ model: 'm', baseUrl }), {}).complete({ messages: [] });

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (/_proxy$|^(AWS|TEMPORAL)_/i.test(name)) vi.stubEnv(name, undefined);
});
afterEach(() => vi.unstubAllEnvs());

/** A proxy that opens no tunnel, and lists those that it was asked for. */
async function refusingProxy() {
  const tunnels = [];
  const server = createServer().on('connect', ({ url, headers }, socket) => {
    tunnels.push([url, atob(headers['proxy-authorization'].split(' ')[1])]);
    socket.on('error', () => undefined).end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  vi.stubEnv('HTTPS_PROXY', `http://me:secret@127.0.0.1:${server.address().port}`);
  return tunnels;
}

test.each(['HTTP_PROXY', 'http_proxy'])('a chat call goes through %s, unless it is for this machine', async (name) => {
  const proxy = await scriptedServer(() => completion('proxy'));
  const local = await scriptedServer(() => completion('local'));
  vi.stubEnv(name, new URL(proxy.baseUrl).origin);
  expect([(await ask('http://chat.test/v1')).text, (await ask(local.baseUrl)).text]).toEqual(['proxy', 'local']);
  expect(proxy.calls.map(({ url }) => url)).toEqual(['http://chat.test/v1/chat/completions']);
});

test('HTTPS is tunnelled, and a refusal names the proxy without its password', async () => {
  const tunnels = await refusingProxy();
  const { message } = await ask('https://chat.test/v1').catch((error) => error);
  expect(message).toMatch(/through the proxy 127.0.0.1.*403/);
  expect(message).not.toContain('secret');
  expect(tunnels[0]).toEqual(['chat.test:443', 'me:secret']);
});

test("a cluster's client and worker take the same proxy", async () => {
  const tunnels = await refusingProxy();
  vi.stubEnv('grpc_proxy', '');
  vi.stubEnv('TEMPORAL_ADDRESS', 'temporal.test:7233');
  for (const reach of [Workers.connect, connect]) {
    await expect(reach(clusterSettings())).rejects.toThrow();
    expect(tunnels.splice(0)[0]).toEqual(['temporal.test:7233', 'me:secret']);
  }
});

test('NO_PROXY is obeyed, and a proxy of another kind is refused', () => {
  vi.stubEnv('https_proxy', 'socks5://127.0.0.1:1');
  vi.stubEnv('NO_PROXY', '.inside.test');
  expect(proxyFor('https://chat.inside.test')).toBeUndefined();
  expect(() => proxyFor('https://chat.test')).toThrow(InputError);
});

test('a download goes through the proxy, and waits out a rate limit', async () => {
  const limit = { ratelimit: '"resolvers";r=0;t=1' };
  const proxy = await serve((_, response, count) =>
    count === 1 ? response.writeHead(429, limit).end() : response.end('bytes'),
  );
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const warning = once(process, 'warning');
  const path = join(await scratchFolder(), 'file');
  await download({ url: 'http://hub.test/file', path, checksum: { kind: 'sha256', hex: sha256('bytes') } });
  expect(proxy.requests.map(({ url }) => url)).toEqual(['http://hub.test/file', 'http://hub.test/file']);
  expect((await warning)[0].message).toContain('again in 1 s');
  expect(askedWait(new Headers({ ratelimit: '"api";r=0;t=240' }))).toBe(240_000);
});

test("a bucket is reached through the proxy, at its profile's endpoint and in its region", async () => {
  const proxy = await serve((_, response) => response.end('record'));
  const config = join(await scratchFolder(), 'config');
  const profile = ['region = eu-north-1', 'endpoint_url = http://s3.test:9000'];
  await writeFile(
    config,
    ['[profile lab]', ...profile, 'aws_access_key_id = a', 'aws_secret_access_key = b'].join('\n'),
  );
  const env = {
    HTTP_PROXY: proxy.url,
    AWS_PROFILE: 'lab',
    AWS_CONFIG_FILE: config,
    AWS_SHARED_CREDENTIALS_FILE: config,
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  expect(String(await new BucketStore('s3://runs').get('key'))).toBe('record');
  expect(proxy.requests[0].url).toMatch(/^http:\/\/s3.test:9000\/runs\/key/);
  expect(proxy.requests[0].headers.authorization).toContain('/eu-north-1/');
});
