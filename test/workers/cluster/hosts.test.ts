import { cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { asyncLocalStorage } from '@temporalio/activity';
import { expect, onTestFinished, test, vi } from 'vitest';
import { exportRun, score } from '../../../index.js';
import { openHome } from '../../../lib/home.js';
import { parseSettings } from '../../../lib/settings.js';
import { Run } from '../../../lib/store/run.js';
import { Hosts } from '../../../workers/cluster/hosts.js';
import { Offer, workerSettings } from '../../../workers/cluster/offer.js';
import { queuesFor } from '../../../workers/queues.js';
import { needsOf, searchOf } from '../../../lib/searches/registry.js';
import { easyTask } from '../../support/cli.js';
import { file, scratch, tiny } from '../../support/models.js';
import { evolveHere, plan } from '../../support/search.js';

const task = file('easy.jsonl', easyTask());
const offerOf = (options) => Offer.of(parseSettings(workerSettings, options));
const newCluster = () => openHome({ home: scratch(), store: scratch() });

/** Hands a worker a unit directly, as if it had been put on the worker's queue. */
async function send(home, options, work, activityType) {
  const hosts = new Hosts(home, await offerOf(options), 1, {});
  onTestFinished(() => hosts.close());
  const context = { info: { activityType }, heartbeat: () => undefined };
  return asyncLocalStorage.run(context, hosts.activitiesFor(work).default, { run: 'r' });
}

test("a worker runs its own copies of a run's model and score, and no score that it was not given", async () => {
  const [home, model] = [newCluster(), scratch()];
  cpSync(tiny(), model, { recursive: true });
  const text = `import { writeFileSync } from 'node:fs';
    export default (reply) => (writeFileSync(new URL('ran', import.meta.url), ''), reply.length);`;
  const [theirs, ours] = [file('score.mjs', text), file('copy.mjs', text)];
  const planned = await plan(task, { model, score: theirs, maxTokens: 2, noise: 'gains' }, home);
  await Run.create(home.store, { name: 'r' }, { kind: 'evolve', generations: 1, plan: planned });
  for (const path of [model, join(theirs, '../ran')]) rmSync(path, { recursive: true });
  const hasRun = (path) => existsSync(join(path, '../ran'));

  const other = file('other.mjs', 'export default () => 1;');
  for (const options of [
    { model: [tiny()] },
    { model: [tiny()], score: [other] },
    { model: [tiny('qwen2')], score: [ours] },
  ]) {
    await expect(send(home, options, 'model', 'calibrate')).rejects.toThrow('it was not started for');
  }
  await expect(send(home, {}, 'compute', 'calibrate')).rejects.toThrow('calibrate is no compute work');
  await send(home, { model: [tiny()], score: [ours] }, 'model', 'calibrate');
  expect([hasRun(theirs), hasRun(ours)]).toEqual([false, true]);
});

test('a worker serves a run with several scores only if it has them all', async () => {
  const [a, b, c] = [1, 2, 3].map((value) => file('score.mjs', `export default () => ${value};`));
  const planned = await plan(task, { score: [b, 'exact', a], maxTokens: 2, noise: 'gains' });
  const run = await Run.create(newCluster().store, { name: 'r' }, { kind: 'evolve', generations: 1, plan: planned });
  const needs = needsOf(run, {});
  const serves = async (...score) => {
    const offer = await offerOf({ model: [tiny()], score });
    offer.addScores(needs.scores);
    return [
      offer.queues('s').has(queuesFor(needs, 's').model),
      offer.copiesFor(needs, 'model')?.scores.map(({ source }) => source),
    ];
  };
  expect(await serves(a, b, c)).toEqual([true, [b, a]]);
  expect(await serves(a, c)).toEqual([false, undefined]);
});

test('a worker calls only its own endpoint, and runs code from the store only if told to', async () => {
  const endpoint = 'http://chat.test/v1';
  const [plain, trusting] = [await offerOf({ baseUrl: endpoint }), await offerOf({ baseUrl: endpoint, runCode: true })];
  expect(plain.copiesFor({ endpoints: [endpoint] }, 'chat')).toBeDefined();
  expect(plain.copiesFor({ endpoints: [endpoint, 'http://other.test/v1'] }, 'chat')).toBeUndefined();
  expect(plain.copiesFor({ endpoints: [endpoint] }, 'model')).toBeUndefined();
  for (const work of ['compute', 'chat']) {
    expect(plain.copiesFor({ endpoints: [endpoint], runsCode: true }, work)).toBeUndefined();
    expect(trusting.copiesFor({ endpoints: [endpoint], runsCode: true }, work)).toBeDefined();
  }
});

test('a worker serves several servers with its own keys, whichever variables the store names', async () => {
  vi.stubEnv('OWN_KEY', 'of-the-worker');
  onTestFinished(() => void vi.unstubAllEnvs());
  const [a, b] = ['http://a.test/v1', 'http://b.test/v1'];
  const settings = { model: 'm', baseUrl: b, keyVariable: 'HOME', others: [{ model: 'n', baseUrl: a }] };
  const plan = { llm: { kind: 'server', settings }, workerKeys: { [b]: 'HOME' } };
  const run = await Run.create(newCluster().store, { name: 'r' }, { kind: 'discover', generations: 1, plan });
  const needs = needsOf(run, await run.lastEvent());
  const offer = await offerOf({ baseUrl: [a, b], keyVariable: ['OWN_KEY', 'none'] });
  expect(offer.queues('scope').has(queuesFor(needs, 'scope').chat)).toBe(true);
  const { workerKeys } = searchOf(run).withCopies(plan, offer.copiesFor(needs, 'chat'));
  expect(workerKeys).toEqual({ [a]: 'OWN_KEY', [b]: 'none' });
});

test("a run is given a worker's variables, files and network only by that worker's own flags", async () => {
  const home = newCluster();
  const sandbox = { allowEnv: ['PATH'], allowRead: [scratch()], allowNetwork: true };
  const plan = { sandbox, llm: null, search: { islands: 1, tree: [] }, limits: {} };
  const run = await Run.create(home.store, { name: 'r' }, { kind: 'improve', generations: 1, plan });
  const { compute } = queuesFor(needsOf(run, await run.lastEvent()), 'scope');
  const isPolled = async (options) => (await offerOf(options)).queues('scope').has(compute);

  const granting = { runCode: true, ...sandbox };
  for (const less of [{ allowEnv: [] }, { allowRead: [scratch()] }, { allowNetwork: false }]) {
    expect(await isPolled({ ...granting, ...less })).toBe(false);
    await expect(send(home, { ...granting, ...less }, 'compute', 'outline')).rejects.toThrow('not started for');
  }
  expect(await isPolled(granting)).toBe(true);
  expect(await send(home, granting, 'compute', 'outline')).toMatchObject({ islands: 1 });
  await expect(offerOf(sandbox)).rejects.toThrow('Add --run-code');
});

test("a worker's processes do not see settings that are written after its check", async () => {
  const { store, address } = newCluster();
  const run = await Run.create(store, { name: 'r' }, { kind: 'discover', generations: 1, plan: 'theirs' });
  const pin = { run: 'r', header: { ...run.header, plan: 'checked' }, event: { generations: 1 } };
  await run.note({ changes: { server: 'elsewhere' } });
  const seen = await Run.open(openHome({ ...address, pin }).store, 'r');
  expect([seen.plan, (await seen.state()).changes]).toEqual(['checked', undefined]);
});

test("a command does not run the score of someone else's run", async () => {
  const module = file('score.mjs', 'export default (reply) => reply.length;');
  const { home } = await evolveHere(task, {
    score: module,
    maxTokens: 2,
    generations: 1,
    population: 2,
    noise: 'gains',
  });
  writeFileSync(module, 'process.exit(1);');
  const shared = { home: scratch(), store: join(home.folder, 'store') };
  await expect(score([task], { run: 'r', ...shared })).rejects.toThrow('Name it with --score');
  await expect(exportRun('r', { out: scratch(), dtype: 'bfloat16', ...shared })).rejects.toThrow('Export in float32');
  expect(await exportRun('r', { out: scratch(), ...shared })).toMatchObject({ dtype: 'float32' });
});

test.each([
  ['', '--store takes a folder or s3://'],
  ['https://bucket.test/runs', 'goes in AWS_ENDPOINT_URL'],
  ['s3://', '--store names no bucket'],
  ['s3://user:secret@bucket/runs', /^--store names no bucket(?!.*secret)/],
  ['s3://bucket/../other', '--store names no bucket'],
])('--store %j is refused', (store, message) => {
  expect(() => openHome({ store })).toThrow(message);
});
