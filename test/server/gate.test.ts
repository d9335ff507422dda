import { once } from 'node:events';
import { get } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { portsFrom } from '../../server/protocol.js';
import { acquireServer } from '../../server/server.js';
import { scratch } from '../support/models.js';

async function statusOf(port, headers) {
  const path = '/api/v1/namespaces/default/workflows';
  const [response] = await once(get({ host: '127.0.0.1', port, path, headers, agent: false }), 'response');
  return response.resume().statusCode;
}

test('the HTTP ports serve this machine’s own pages, and refuse a foreign Host or Origin', async () => {
  const server = await acquireServer(scratch());
  onTestFinished(server.release);
  const { ui, http, innerHttp } = portsFrom(Number(server.address.split(':')[1]));
  for (const port of [ui, http]) {
    // The UI may still be connecting to the server.
    await expect.poll(() => statusOf(port, {}), { timeout: 60_000 }).toBe(200);
    const own = [{ host: 'localhost:8080' }, { origin: `http://127.0.0.1:${port}` }];
    for (const headers of own) expect(await statusOf(port, headers)).toBe(200);
    const hosts = ['other.example', 'localhost.other.example'].map((host) => ({ host }));
    const origins = ['http://other.example', 'http://127.0.0.1:1', 'null'].map((origin) => ({ origin }));
    for (const headers of [...hosts, ...origins]) expect(await statusOf(port, headers)).toBe(403);
  }
  expect(await statusOf(innerHttp, {})).toBe(403);
});
