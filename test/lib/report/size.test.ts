// On these records, 2,000 generations of evolve take 0.3 s of CPU time and make a page of 36 KB. A discover run of
// 2,000 generations, 50,000 samples and a million rows takes 2.7 s and makes 320 KB.
import { expect, test } from 'vitest';
import { loadTable, storeTable } from '../../../lib/searches/discover/snapshot.js';
import { discoverResult } from '../../../lib/searches/discover/status.js';
import { evolveResult } from '../../../lib/searches/evolve/status.js';
import { reportOn } from '../../../lib/searches/report.js';
import { Run } from '../../../lib/store/run.js';
import { contentsOf, storedHome } from '../../support/stored.js';
import { MemoryStore } from '../coevo/word-game.js';
import { tableOf } from '../equations/tables.js';
import { wordsOf } from './runs.js';

const GENERATIONS = 2000;
const SAMPLES = 25;

/** A stored run in memory, where `write(records, first, generation)` makes each later generation from the first. */
async function lengthened(kind, write) {
  const store = new MemoryStore();
  for (const [key, text] of Object.entries(contentsOf(storedHome(kind).home))) {
    if (!/generations\/(?!000000)/.test(key)) await store.putIfAbsent(key, Buffer.from(text, 'latin1'));
  }
  const run = await Run.open(store, `${kind}-paused`);
  const found = new Map();
  const first = async (name) => found.get(name) ?? found.set(name, await run.generation(0).read(name)).get(name);
  for (let generation = 1; generation < GENERATIONS; generation++)
    await write(run.generation(generation), first, generation);
  return { store, run, state: { finished: GENERATIONS, generations: GENERATIONS + 1, isComplete: false } };
}

test('2,000 generations of evolve make a small page, which says that it averages them', async () => {
  const { store, run, state } = await lengthened('evolve', async (records, first, generation) => {
    const summary = await first('summary');
    await records.create('summary', { ...summary, fitness: { ...summary.fitness, mean: Math.sin(generation) } });
  });
  const page = await reportOn(store, [{ run, result: await evolveResult(run, state, 'paused') }]);
  expect(page.length).toBeLessThan(1e5);
  expect(wordsOf(page)).toContain('Each point is the mean of 8 generations');
});

test('a million rows and 50,000 samples make a small page, which says what it leaves out', async () => {
  const { store, run, state } = await lengthened('discover', async (records, first, generation) => {
    const count = (generation + 1) * SAMPLES;
    const summary = await first('summary');
    const sample = (_, index) => {
      const candidate = { metrics: { nmse: 10 ** (3 * Math.sin(count + index)) } };
      return { origin: 'model', shown: [], outcome: { ok: true, candidate } };
    };
    await records.create('summary', { ...summary, totals: { ...summary.totals, proposals: count, refined: 0 } });
    await records.create('island-0/propose', { proposals: Array.from({ length: SAMPLES }, sample) });
    await records.create('island-0/refine', { proposals: [] });
    await records.create('state', await first('state'));
  });
  const { inputs } = await loadTable(store, run.plan.table);
  const ranges = Object.fromEntries(inputs.map(({ name }) => [name, [1, 2]]));
  run.plan.table = await storeTable(store, {
    file: 'long.csv',
    lines: Array.from({ length: 1e6 }, (_, row) => row + 2),
    ...tableOf(ranges, (x, v) => x * v, { rows: 1e6 }),
  });
  const page = await reportOn(store, [{ run, result: await discoverResult(run, state, 'paused') }]);
  expect(page.length).toBeLessThan(5e5);
  expect(wordsOf(page)).toMatch(
    /1,00\d of 850,000 rows are drawn.*Of 50,000 samples, these are the [\d,]+ of 800 generations/,
  );
});
