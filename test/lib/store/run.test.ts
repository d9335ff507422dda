import { expect, test } from 'vitest';
import { evolveProgress } from '../../../lib/searches/evolve/status.js';
import { Run } from '../../../lib/store/run.js';

/** `handed` counts the values and names that it has given out. */
function countingStore() {
  const values = new Map();
  const store = {
    handed: 0,
    get: async (key) => (store.handed++, values.get(key)),
    putIfAbsent: async (key, value) => !values.has(key) && Boolean(values.set(key, value)),
    async list(prefix) {
      const below = [...values.keys()].filter((key) => key.startsWith(`${prefix}/`));
      const names = new Set(below.map((key) => key.slice(prefix.length + 1).split('/')[0]));
      store.handed += 1 + names.size;
      return [...names].sort();
    },
  };
  return store;
}

test('following a run asks as much of the store after 2,000 generations as after 20', async () => {
  const store = countingStore();
  const plan = { settings: { population: 2 } };
  const run = await Run.create(store, { name: 'a' }, { kind: 'evolve', generations: 5000, plan });
  const summary = { champion: { standing: { score: 1 } }, counts: {} };
  const costs = [];
  for (const finished of [20, 2000]) {
    for (let index = 0; index < finished; index++) await run.generation(index).create('summary', summary);
    await run.state();
    store.handed = 0;
    expect((await evolveProgress(run, await run.state())).done).toBe(finished);
    costs.push(store.handed);
  }
  expect(costs[1]).toBe(costs[0]);
});
