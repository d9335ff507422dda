// What the testbed shows. Each part prints a line for each thing that it has checked, and throws if one is not so.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { DiscoverResult, EvolveResult } from '../../index.js';
import { UnreachableError } from '../../lib/errors.js';
import { mapFiles } from '../../lib/promises.js';
import type { Store } from '../../lib/store/store.js';
import { numbered } from '../../lib/store/records.js';
import { costs } from './costs.js';
import type { Command } from '../support/command.js';
import { until } from '../support/waiting.js';
import { CHAT_URL, STORE } from './servers.js';
import type { Testbed } from './testbed.js';

export const PARTS: Record<string, (testbed: Testbed) => Promise<void>> = {
  short,
  bucket,
  evolve,
  discover,
  control,
  costs,
};

const SHARED = `--store ${STORE}`;
const EVOLVE = 'evolve task.jsonl --model model --population 16 --islands 2 --step 25 --stop-at 99';
const DISCOVER = `discover table.csv --llm scripted --base-url ${CHAT_URL} --samples 2`;

/** Both searches side by side, for the test suite. */
async function short(testbed: Testbed): Promise<void> {
  const { laptop } = testbed;
  const searches = [`${EVOLVE} --generations 2 --name e`, `${DISCOVER} --generations 2 --refiner-calls 0 --name d`];
  const alone = Promise.all(searches.map((search) => laptop.run<EvolveResult>(search)));
  await race(testbed, 'race/short', 3);
  const started = searches.map((search) => laptop.start(`${search} ${SHARED}`));
  await until(() => started.every(({ output }) => /is waiting: .*\n.*--serve compute/.test(output.stderr)));
  console.log('Both runs said that they wait for workers.');
  const [first, second] = [
    await testbed.machine('first', { model: 'copy' }),
    await testbed.machine('second', { chat: true }),
  ];
  await Promise.all([
    first.startWorker(`${SHARED} --serve model --model copy`),
    second.startWorker(`${SHARED} --serve compute,chat --base-url ${CHAT_URL}`),
  ]);
  await Promise.all(started.map(({ ended }) => ended));
  for (const [index, expected] of (await alone).entries())
    assertSame(JSON.parse(started[index].output.stdout), expected);
}

async function bucket(testbed: Testbed): Promise<void> {
  await Promise.all(Array.from({ length: 10 }, (_, round) => race(testbed, `race/${round}`, 8)));
  console.log('In each of 10 races of 8 writers for one key, exactly one won, and its value was kept.');
  const names = Array.from({ length: 1050 }, (_, index) => numbered(index));
  await mapFiles(names, (name) => put(testbed.store, `pages/${name}/record`, Buffer.from(name)));
  assert.deepEqual(await testbed.store.list('pages'), names);
  console.log('A listing that is longer than a page is whole.');
}

/** Racing writers can make SeaweedFS drop an inner connection, and answer 500 for a moment. A unit would try again too. */
async function put(store: Store, key: string, value: Buffer, tries = 5): Promise<boolean> {
  try {
    return await store.putIfAbsent(key, value);
  } catch (error) {
    if (!(error instanceof UnreachableError) || tries === 1) throw error;
    return put(store, key, value, tries - 1);
  }
}

async function race({ store }: Testbed, key: string, writers: number): Promise<void> {
  const values = Array.from({ length: writers }, (_, writer) => Buffer.from(`writer ${writer}`));
  const won = await Promise.all(values.map((value) => put(store, key, value)));
  assert.deepEqual(
    values.filter((_, writer) => won[writer]),
    [await store.get(key)],
  );
}

/** With a score of the user's own, and workers that come and are killed. */
async function evolve(testbed: Testbed): Promise<void> {
  const { laptop } = testbed;
  const search = `${EVOLVE} --generations 4 --score score.mjs --max-tokens 3 --validate-every 1 --name evolved`;
  const expected = await laptop.run<EvolveResult>(search);
  assert.notEqual(expected.winner?.kind, 'base', 'The base won, so equal weights would show nothing.');
  const [hub, first, second] = [
    await testbed.machine('hub'),
    await testbed.machine('gpu-1', { model: 'copy', score: 'reward.mjs' }),
    await testbed.machine('gpu-2', { model: 'other-copy', score: 'reward.mjs' }),
  ];
  const others = [
    await hub.startWorker(`${SHARED} --serve compute`),
    await second.startWorker(`${SHARED} --serve model --model other-copy`),
  ];
  const { output, ended } = laptop.start(`${search} ${SHARED}`);
  await until(() => /--serve model --model \S+ --score score\.mjs/.test(output.stderr));
  console.log('A worker with the model but not the score took nothing, and the run said what it waits for.');

  const killed = await first.startWorker(`${SHARED} --serve model --model copy --score reward.mjs`);
  await testbed.untilFinished('evolved', 1);
  process.kill(-killed.child.pid!, 'SIGKILL');
  const last = await second.startWorker(`${SHARED} --serve model --model other-copy --score reward.mjs`);
  await ended;
  for (const worker of [killed, last]) assert.match(worker.output.stderr, /Doing model work for evolved/);
  console.log('One model worker was killed mid-run, and one on another machine went on.');
  assertSame(JSON.parse(output.stdout), expected);

  await Promise.all([laptop.run('export evolved --out alone'), laptop.run(`export evolved --out shared ${SHARED}`)]);
  const weights = (folder: string): Buffer => readFileSync(join(laptop.folder, folder, 'model.safetensors'));
  assert(weights('shared').equals(weights('alone')), 'The exported weights differ.');
  console.log('The exported weights are the same, byte for byte.');
  await stop([...others, last]);
}

/** With a library of ideas, and the key on one machine only. */
async function discover(testbed: Testbed): Promise<void> {
  const { laptop, chatSenders } = testbed;
  const search = `${DISCOVER} --generations 2 --name discovered`;
  const expected = await laptop.run<DiscoverResult>(search);
  assert(expected.ideas > 0);
  const calls = chatSenders.splice(0);
  const [one, two, caller] = [
    await testbed.machine('cpu-1'),
    await testbed.machine('cpu-2'),
    await testbed.machine('caller', { chat: true }),
  ];
  const workers = await Promise.all([
    ...[one, two].map((machine) => machine.startWorker(`${SHARED} --serve compute --slots 1`)),
    caller.startWorker(`${SHARED} --serve chat --base-url ${CHAT_URL}/other`),
  ]);
  const { output, ended } = laptop.start(`${search} ${SHARED}`);
  await until(() => output.stderr.includes(`--serve chat --base-url ${CHAT_URL}`));
  assert.equal(chatSenders.length, 0);
  console.log('A worker that was started for another endpoint sent nothing.');

  workers.push(await caller.startWorker(`${SHARED} --serve chat --base-url ${CHAT_URL}`));
  await ended;
  assertSame(JSON.parse(output.stdout), expected);
  for (const worker of workers.slice(0, 2)) assert.match(worker.output.stderr, /Doing compute work for discovered/);
  assert(chatSenders.length === calls.length && !chatSenders.includes(calls[0]));
  console.log(`Two machines shared the fitting, and a third made the same ${calls.length} calls.`);
  await stop(workers);
}

/** One worker with no flags, which finds the run's model by itself. */
async function control(testbed: Testbed): Promise<void> {
  const [{ laptop }, colleague] = [testbed, await testbed.machine('colleague', { model: 'model' })];
  const ask = (line: string): Promise<EvolveResult> => colleague.run(`${line} ${SHARED}`);
  assert.equal(
    (await laptop.run<EvolveResult>(`${EVOLVE} --generations 999 --name long --detach ${SHARED}`)).status,
    'waiting',
  );
  const worker = await colleague.startWorker(SHARED);
  await testbed.untilFinished('long', 1);
  const paused = await ask('pause long');
  assert.equal(paused.status, 'paused');
  const resumed = laptop.run(`resume long ${SHARED}`);
  await testbed.untilFinished('long', paused.generations.length + 2);
  const cancelled = await ask('cancel long');
  assert(cancelled.status === 'cancelled' && cancelled.best.heldOut !== null);
  assert.deepEqual(await resumed, cancelled);
  console.log('A detached run was paused and cancelled from another machine, and its best result was scored.');

  const total = `--generations ${cancelled.generations.length + 1}`;
  assertSame(await ask(`resume long ${total}`), await laptop.run(`${EVOLVE} ${total} --name long`));
  await stop([worker]);

  colleague.env.TEMPORAL_API_KEY = 'wrong';
  assert.match((await colleague.run<{ error: string }>(`worker ${SHARED}`)).error, /Check TEMPORAL_API_KEY/);
  colleague.env.AWS_SECRET_ACCESS_KEY = 'wrong';
  assert.match((await colleague.run<{ error: string }>(`runs ${SHARED}`)).error, /refused a request \(status 403/);
  console.log('A wrong key for Temporal or for the bucket is named.');
}

function assertSame(result: EvolveResult | DiscoverResult, alone: EvolveResult | DiscoverResult): void {
  assert.deepEqual(result, alone);
  assert.equal(result.status, 'completed');
  console.log(`${result.kind} gave the same result on the cluster as on one machine.`);
}

async function stop(workers: Command[]): Promise<void> {
  for (const { child } of workers) child.kill('SIGTERM');
  for (const { ended } of workers) assert.deepEqual(await ended, { code: 0, signal: null });
}
