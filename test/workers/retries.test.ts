import { once } from 'node:events';
import { createServer } from 'node:net';
import { Connection } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { clientRoute } from '../../workers/route.js';

test('a call that awaits its retry when the connection closes fails, and does not crash the process', async () => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const address = `127.0.0.1:${server.address().port}`;
  const connection = Connection.lazy({ address, ...clientRoute(address) });
  const call = connection.workflowService.getSystemInfo({}).catch(String);
  // By the second connection, the first try has failed.
  await once(server, 'connection');
  await once(server, 'connection');
  await connection.close();
  expect(await call).toContain('shut down');
  await expect(connection.workflowService.getSystemInfo({})).rejects.toThrow('shut down');
});
