import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { exportRun, predict, report, resume, runs, salvage, status } from '../../../index.js';
import { planDiscovery } from '../../../lib/searches/discover/plan.js';
import { openHome } from '../../../lib/home.js';
import { Records } from '../../../lib/store/records.js';
import { Run } from '../../../lib/store/run.js';
import { skerry } from '../../support/cli.js';
import { scratch } from '../../support/models.js';
import { contentsOf, storedHome, tinyInCache } from '../../support/stored.js';

const edit = (change) => (path) => writeFileSync(path, change(readFileSync(path, 'latin1')), 'latin1');
const HARMS = {
  'cut short': edit((text) => text.slice(0, text.length * 0.8)),
  'with one digit changed': edit((text) => text.replace(/[1-8](?=[^1-8]*$)/, (digit) => Number(digit) + 1)),
  empty: edit(() => ''),
  missing: (path) => rmSync(path, { recursive: true }),
};

function harmed(kind, key, harm = HARMS.empty) {
  const stored = storedHome(kind);
  harm(join(stored.home, 'store', key));
  return stored;
}

function useTinyModel() {
  for (const [name, value] of Object.entries(tinyInCache())) vi.stubEnv(name, value);
}
afterEach(() => vi.unstubAllEnvs());

const naming = (key) => new RegExp(`${key} is (damaged|missing).* Restore it from a backup, or \\w`);

describe.each(Object.entries(HARMS))('a record that is %s', (_, harm) => {
  test.each(['run', 'calibration', 'generations/000002/summary'])('is named when it is %s of evolve', async (path) => {
    const [run, key] = ['evolve-finished', `runs/evolve-finished/${path}.jsonl`];
    const { home } = harmed('evolve', key, harm);
    useTinyModel();
    await expect(status(run, { home })).rejects.toThrow(naming(key));
    await expect(resume(run, { home })).rejects.toThrow(naming(key));
    await expect(report(run, { home })).rejects.toThrow(naming(key));
    await expect(exportRun(run, { home, out: scratch() })).rejects.toThrow(naming(key));
  });

  test('is named when it is a harvest in the middle of discover', async () => {
    const key = 'runs/discover-finished/generations/000000/island-0/refine.jsonl';
    const { home } = harmed('discover', key, harm);
    await expect(exportRun('discover-finished', { home, out: scratch() })).rejects.toThrow(naming(key));
    await expect(report('discover-finished', { home })).rejects.toThrow(naming(key));
  });

  test('is named when it is a page of the examples', async () => {
    const { home } = storedHome('evolve');
    const { plan } = await Run.open(openHome({ home }).store, 'evolve-finished');
    const key = `inputs/${plan.examples.heldOut.hash}/000000.jsonl`;
    harm(join(home, 'store', key));
    await expect(exportRun('evolve-finished', { home, out: scratch() })).rejects.toThrow(naming(key));
  });

  test('hides no other run, and lets no new run take over the rest of its own', async () => {
    const key = 'runs/evolve-finished/run.jsonl';
    const { home } = harmed('evolve', key, harm);
    expect(await runs({ home })).toMatchObject({
      runs: [{ run: 'evolve-paused' }],
      unreadable: [{ run: 'evolve-finished', reason: expect.stringMatching(naming(key)) }],
    });
    await expect(Run.create(openHome({ home }).store, { name: 'evolve-finished' }, {})).rejects.toThrow('already');
  });
});

test('a whole generation that is missing from the middle is named before any work, and by runs', async () => {
  const { home } = harmed('evolve', 'runs/evolve-paused/generations/000001', HARMS.missing);
  const message = naming('runs/evolve-paused/generations/000001/summary.jsonl');
  await expect(resume('evolve-paused', { home }, { onStart: () => expect.unreachable() })).rejects.toThrow(message);
  const { stdout } = await skerry('runs', '--home', home);
  expect(stdout).toMatch(/evolve-finished +evolve +completed/);
  expect(stdout).toMatch(message);
});

test('a damaged column is stored again once it is deleted, as its message says', async () => {
  const { home } = storedHome('discover');
  const [{ store }, table] = [openHome({ home }), join(home, 'table.csv')];
  const key = `inputs/${(await Run.open(store, 'discover-paused')).plan.table.target.hash}.float64`;
  HARMS['cut short'](join(home, 'store', key));
  await expect(predict('discover-paused', table, { home })).rejects.toThrow(/delete it and start any run on the same/);
  rmSync(join(home, 'store', key));
  await planDiscovery(store, table, {});
  expect((await predict('discover-paused', table, { home })).predictions).toHaveLength(40);
});

test('a run from a newer version is refused by name, whether its format or its kind is new', async () => {
  const key = 'runs/evolve-paused/run.jsonl';
  const newer = edit((text) => text.replace(/"format":\d+/, '"format":99'));
  const { home } = harmed('evolve', key, newer);
  await new Records(openHome({ home }).store, 'runs/other').create('run', { kind: 'dream', generations: 1 });
  expect((await runs({ home })).unreadable.map(({ reason }) => reason)).toEqual([
    `The record ${key} has format 99, from a newer Skerry. Upgrade to open it.`,
    'other is a run of dream, from a newer Skerry. Upgrade to open it.',
  ]);
});

describe('salvage', () => {
  const recordsOf = (home, run) =>
    Object.fromEntries(
      Object.entries(contentsOf(home))
        .filter(([key]) => key.startsWith(`runs/${run}/`) && !key.endsWith('/run.jsonl'))
        .map(([key, text]) => [key.slice(`runs/${run}/`.length), text]),
    );

  test('finds nothing in a sound run, and writes nothing', async () => {
    const { home } = storedHome('discover');
    const before = contentsOf(home);
    expect(await salvage('discover-finished', { home })).toMatchObject({ damaged: [], copy: null });
    expect(contentsOf(home)).toEqual(before);
  });

  test('names damage that no other command reads, and keeps the generations before it', async () => {
    const path = 'generations/000005/unit-1-0.jsonl';
    const { home, expected } = harmed('evolve', `runs/evolve-finished/${path}`);
    const { stdout } = await skerry('salvage', 'evolve-finished', '--home', home);
    expect(stdout).toContain(
      `${path}\nFinished generations kept: 5. Go on with "skerry resume evolve-finished-salvaged --home ${home}".`,
    );
    const { generations } = expected('evolve-finished');
    expect(await status('evolve-finished-salvaged', { home })).toMatchObject({
      status: 'paused',
      generations: generations.slice(0, 5),
    });
  });

  test('makes the lost replies behind a result again, so that the copy has a report', async () => {
    useTinyModel();
    const { home } = harmed('evolve', 'runs/evolve-finished/base/heldOut/000000.jsonl', HARMS.missing);
    await expect(report('evolve-finished', { home })).rejects.toThrow(
      `"skerry salvage evolve-finished --name NEW --home ${home}"`,
    );
    await salvage('evolve-finished', { home, name: 'copy' });
    expect(await resume('copy', { home })).toMatchObject({ status: 'completed' });
    expect(readFileSync((await report('copy', { home })).path, 'utf8')).toContain('Replies, before and after');
  });

  test('leaves exactly the records that a run stopped at that generation has', async () => {
    const key = 'runs/discover-finished/generations/000001/state.jsonl';
    const { home } = harmed('discover', key, HARMS.missing);
    await expect(exportRun('discover-finished', { home, out: scratch() })).rejects.toThrow(
      `"skerry salvage discover-finished --generations 1 --home ${home}"`,
    );
    await salvage('discover-finished', { home, generations: 1, name: 'copy' });
    const stopped = Object.keys(recordsOf(home, 'discover-paused')).filter((path) => !path.includes('/000001/'));
    expect(Object.keys(recordsOf(home, 'copy')).sort()).toEqual(stopped.sort());
    const valuesOf = (run) => Object.entries(recordsOf(home, run)).map(([path, text]) => [path, text.split('\n')[1]]);
    expect(valuesOf('discover-finished')).toEqual(expect.arrayContaining(valuesOf('copy')));
  });
});
