// What a generation costs a cluster, with default settings and no command watching.
import { numbered } from '../../lib/store/records.js';
import { Run } from '../../lib/store/run.js';
import type { Store } from '../../lib/store/store.js';
import { until } from '../support/waiting.js';
import { CHAT_URL, STORE, temporalActions } from './servers.js';
import type { Testbed } from './testbed.js';

const SEARCHES = {
  evolve: 'evolve task.jsonl --model model --stop-at 99',
  discover: 'discover table.csv',
  'discover-llm': `discover table.csv --llm scripted --base-url ${CHAT_URL} --max-calls 9999`,
};
/** Measured from the end of the first generation, which loads the inputs. */
const GENERATIONS = 2;

export async function costs(testbed: Testbed): Promise<void> {
  const { laptop, store } = testbed;
  const machine = await testbed.machine('meter', { model: 'model', chat: true });
  const worker = await machine.startWorker(`--store ${STORE} --model model --base-url ${CHAT_URL}`);
  for (const [name, search] of Object.entries(SEARCHES)) {
    const reading = async (finished: number): Promise<number[]> => {
      await testbed.untilFinished(name, finished);
      return [performance.now() / 1000, (await machine.bytes()) / 1000, await temporalActions()];
    };
    await laptop.run(`${search} --generations ${GENERATIONS + 1} --name ${name} --store ${STORE} --detach`);
    const [before, after] = [await reading(1), await reading(GENERATIONS + 1)];
    const sizes: number[] = [];
    for (let index = 1; index <= GENERATIONS; index++)
      sizes.push(...(await sizesBelow(store, `runs/${name}/generations/${numbered(index)}`)));
    const each = (total: number): number => Number((total / GENERATIONS).toPrecision(3));
    const [seconds, network, actions] = after.map((value, index) => each(value - before[index]));
    const stored = each(sizes.reduce((sum, size) => sum + size) / 1000);
    console.log(
      `${name}: ${seconds} s, ${actions} actions, ${each(sizes.length)} records of ${stored} kB, ${network} kB sent.`,
    );
    const run = await Run.open(store, name);
    await until(async () => (await run.state()).isComplete);
  }
  worker.child.kill('SIGTERM');
  await worker.ended;
}

async function sizesBelow(store: Store, key: string): Promise<number[]> {
  if (key.endsWith('.jsonl')) return [(await store.get(key))!.length];
  return (await Promise.all((await store.list(key)).map((name) => sizesBelow(store, `${key}/${name}`)))).flat();
}
