import { asyncLocalStorage } from '@temporalio/activity';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openHome } from '../../../lib/home.js';
import { Run } from '../../../lib/store/run.js';
import { Hosts } from '../../../workers/cluster/hosts.js';
import { Offer, workerSettings } from '../../../workers/cluster/offer.js';
import { queuesFor } from '../../../workers/queues.js';
import { needsOf } from '../../../lib/searches/registry.js';
import * as hosting from '../../../workers/host.js';
import { easyTask } from '../../support/cli.js';
import { file, scratch, tiny } from '../../support/models.js';
import { plan } from '../../support/search.js';

vi.mock('../../../lib/devices/cards.js', async (original) => ({
  ...(await original()),
  findCards: async () => ({
    gpus: [0, 1].map((index) => ({ provider: 'cuda', index, name: 'L4', free: 23e9 })),
    obstacles: [],
  }),
}));
vi.mock('../../../lib/devices/libraries.js', async (original) => ({
  ...(await original()),
  cudaLibraries: async () => [],
}));
vi.mock('../../../lib/devices/probe.js', () => ({ probe: async () => ({ isSoftware: false }) }));

const task = file('easy.jsonl', easyTask());
const offerOf = (options) => Offer.of(workerSettings.parse({ model: [tiny()], ...options }));

/** Has a run named `plain`, which was started with no --device, and one named `cuda`. */
async function cluster() {
  const home = openHome({ home: scratch(), store: scratch() });
  const runs = [];
  for (const device of [undefined, 'cuda']) {
    const header = { kind: 'evolve', generations: 1, plan: await plan(task, { device }, home) };
    runs.push(await Run.create(home.store, { name: device ?? 'plain' }, header));
  }
  return { home, runs };
}

test.each([
  [undefined, [true, true]],
  ['cpu', [true, false]],
  ['cuda', [false, true]],
])('a worker with cards and --device %s serves a plain run and a cuda run: %j', async (device, expected) => {
  const offer = await offerOf({ device });
  const needs = (await cluster()).runs.map((run) => needsOf(run, {}));
  const queues = needs.map((one) => offer.queues('s').get(queuesFor(one, 's').model));
  expect(queues).toEqual(expected.map((isServed, at) => (isServed ? { work: 'model', isOnGpu: at === 1 } : undefined)));
  expect(needs.map((one) => offer.copiesFor(one, 'model') !== undefined)).toEqual(expected);
});

test("each unit runs on its run's device, and the cards and the processor work side by side", async () => {
  const hosts = new Hosts((await cluster()).home, await offerOf(), 1, {});
  onTestFinished(() => hosts.close());
  const started = [];
  const host = vi.spyOn(hosting, 'hostOf').mockImplementation((_, run, gpus) => {
    const evaluate = async () => {
      started.push(`${run.name} on [${gpus.map(({ index }) => index)}]`);
      await vi.waitUntil(() => started.length === 3, 20_000);
    };
    return { activities: { model: { evaluate } }, close: async () => undefined };
  });
  onTestFinished(() => host.mockRestore());
  const context = { info: { activityType: 'evaluate' }, heartbeat: () => undefined };
  const send = (run, isOnGpu) => asyncLocalStorage.run(context, hosts.activitiesFor('model', isOnGpu).default, { run });

  await Promise.all([send('cuda', true), send('cuda', true), send('plain', false)]);
  expect(started.sort()).toEqual(['cuda on [0]', 'cuda on [1]', 'plain on []']);
  await expect(send('cuda', false)).rejects.toThrow('not started for');
  await expect(send('plain', true)).rejects.toThrow('not started for');
});
