import { expect, test } from 'vitest';
import { loadTable, storeTable } from '../../../lib/discovery/snapshot.js';
import { discoverResult } from '../../../lib/discovery/status.js';
import { evolveResult } from '../../../lib/ero/status.js';
import { openHome } from '../../../lib/home.js';
import { reportOn } from '../../../lib/report/report.js';
import { numbered } from '../../../lib/store/records.js';
import { Run } from '../../../lib/store/run.js';
import { storedHome } from '../../support/stored.js';
import { tableOf } from '../equations/tables.js';
import { wordsOf } from './runs.js';

const GENERATIONS = 2000;
const SAMPLES = 25;

/** A stored run whose first generation stands for every one, as `rewrite` changes its records. */
async function lengthened(kind, rewrite) {
  const { store } = openHome(storedHome(kind));
  const run = await Run.open(store, `${kind}-paused`);
  const firsts = new Map();
  const { find } = Object.getPrototypeOf(run.records);
  const generation = (index, path) => ({
    at: (name) => generation(index, `${path}${name}/`),
    async read(name) {
      if (!firsts.has(path + name)) firsts.set(path + name, find.call(run.records, `generations/${numbered(0)}/${path}${name}`));
      return rewrite(name, await firsts.get(path + name), index);
    },
  });
  const at = run.records.at.bind(run.records);
  run.records.at = (name) => (name.startsWith('generations/') ? generation(Number(name.split('/')[1]), '') : at(name));
  return { store, run, state: { finished: GENERATIONS, generations: GENERATIONS + 1, isComplete: false } };
}

test('2,000 generations of evolve make a small page, which says that it averages them', async () => {
  const { store, run, state } = await lengthened('evolve', (_, summary, generation) => ({
    ...summary,
    fitness: { ...summary.fitness, mean: Math.sin(generation) },
  }));
  const page = await reportOn(store, [{ run, result: await evolveResult(run, state, 'paused') }]);
  expect(page.length).toBeLessThan(1e5);
  expect(wordsOf(page)).toContain('Each point is the mean of 8 generations');
});

test('a million rows and 50,000 samples make a small page, which says what it leaves out', async () => {
  const { store, run, state } = await lengthened('discover', (name, record, generation) => {
    const count = (generation + 1) * SAMPLES;
    if (name === 'summary') return { ...record, totals: { ...record.totals, proposals: count, valid: count, refined: 0 } };
    if (!record.proposals || generation === 0) return record;
    const { outcome, ...proposal } = record.proposals.find(({ outcome }) => outcome.ok);
    const sample = (_, index) => {
      const metrics = { nmse: 10 ** (3 * Math.sin(count + index)) };
      return { ...proposal, outcome: { ok: true, candidate: { ...outcome.candidate, metrics } } };
    };
    return { proposals: Array.from({ length: name === 'propose' ? SAMPLES : 0 }, sample) };
  });
  const { inputs } = await loadTable(store, run.plan.table);
  const ranges = Object.fromEntries(inputs.map(({ name }) => [name, [1, 2]]));
  run.plan.table = await storeTable(store, { file: 'long.csv', ...tableOf(ranges, (x, v) => x * v, { rows: 1e6 }) });
  const page = await reportOn(store, [{ run, result: await discoverResult(run, state, 'paused') }]);
  expect(page.length).toBeLessThan(5e5);
  expect(wordsOf(page)).toMatch(/1,00\d of 850,000 rows are drawn.*Of 50,000 samples, these are the [\d,]+ of 800 generations/);
});
