import { Client, Connection } from '@temporalio/client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { cancel, pause, status, ui } from '../../index.js';
import { acquireServer } from '../../server/server.js';
import { start, until } from '../support/cli.js';
import { file, scratch } from '../support/models.js';

const rows = Array.from({ length: 30 }, (_, x) => `${x},${3 * x + Math.sin(x * x)}`);
const table = file('line.csv', `x,y\n${rows.join('\n')}`);

/** An endless run `r` with a finished generation, on this machine or on a cluster of one worker. */
async function going(isCluster) {
  const place = { home: scratch(), ...(isCluster && { store: scratch() }) };
  const server = await acquireServer(place.home);
  const connection = await Connection.connect(server);
  onTestFinished(() => connection.close().then(server.release));
  vi.stubEnv('TEMPORAL_ADDRESS', server.address);
  onTestFinished(() => void vi.unstubAllEnvs());
  const flags = Object.entries(place).flatMap(([name, value]) => [`--${name}`, value]);
  if (isCluster) start(['worker', '--serve', 'compute', ...flags]);
  const command = start([
    'discover',
    table,
    ...'--generations 9999 --islands 1 --max-complexity 9 --name r'.split(' '),
    ...flags,
  ]);
  await until(async () => (await status('r', place).catch(() => undefined))?.generations.length);
  const handle = new Client({ connection }).workflow.getHandle('r');
  const shows = (name) =>
    expect.poll(async () => (await handle.describe()).status.name, { timeout: 120_000 }).toBe(name);
  return { place, flags, command, handle, shows };
}

const cancelled = { status: 'cancelled', best: { train: { nmse: expect.any(Number) } } };

test.for([false, true])('Temporal shows a pause, a resume and a cancel (cluster: %s)', async (isCluster) => {
  const { place, flags, shows } = await going(isCluster);
  expect(await pause('r', place)).toMatchObject({ status: 'paused' });
  await shows('PAUSED');
  start(['resume', 'r', ...flags]);
  await shows('RUNNING');
  expect(await cancel('r', place)).toMatchObject(cancelled);
  await shows('CANCELLED');
});

test.for([false, true])('a cancel from Temporal scores the best result (cluster: %s)', async (isCluster) => {
  const { place, command, handle, shows } = await going(isCluster);
  await handle.cancel();
  expect((await command.ended).stdout).toContain('r was cancelled');
  expect(await status('r', place)).toMatchObject(cancelled);
  await shows('CANCELLED');
});

test('the UI shows a killed run as paused, and a cancel made there is carried out', async () => {
  const { place, command, handle, shows } = await going(false);
  command.child.kill('SIGKILL');
  onTestFinished((await ui(place)).close);
  await shows('PAUSED');
  await handle.cancel();
  await shows('CANCELLED');
  expect(await status('r', place)).toMatchObject(cancelled);
});
