import { expect, test } from 'vitest';
import * as hosts from '../../../activities/hosts.js';
import { cancel, exportRun, resume, runs, status } from '../../../index.js';
import { openHome } from '../../../lib/home.js';
import { KINDS } from '../../../lib/searches/registry.js';
import { storeList } from '../../../lib/store/list.js';
import { Run } from '../../../lib/store/run.js';
import * as loops from '../../../workflows/methods.js';
import { scratch } from '../../support/models.js';

async function homeWith(kind) {
  const home = scratch();
  const { store } = openHome({ home });
  const plan = { figures: { model: 'm', score: 'exact', mean: 0.5 }, items: await storeList(store, []) };
  await Run.create(store, { name: 'r' }, { kind, generations: 0, plan });
  return home;
}

test("every search's method has a loop and a host", () => {
  const methods = new Set(Object.values(KINDS).flatMap(({ search }) => search?.method ?? []));
  expect(new Set(Object.keys(hosts))).toEqual(methods);
  expect(Object.keys(loops)).toEqual(expect.arrayContaining([...methods]));
});

test('a kind with no search is complete as it is saved, and cannot be changed', async () => {
  const home = await homeWith('score');
  const saved = await status('r', { home, follow: true });
  expect(saved).toMatchObject({ status: 'completed', mean: 0.5 });
  expect(await runs({ home })).toMatchObject({ runs: [{ kind: 'score', best: 'm: exact 0.500' }] });
  expect([await resume('r', { home }), await cancel('r', { home })]).toEqual([saved, saved]);
  await expect(resume('r', { home, generations: 3 })).rejects.toThrow('no search to change');
  await expect(exportRun('r', { home, out: scratch() })).rejects.toThrow('no files to export');
});

test.each(['anneal', 'constructor'])('a run of the unknown kind %s is named, and not opened', async (kind) => {
  const home = await homeWith(kind);
  await expect(status('r', { home })).rejects.toThrow('from a newer Skerry');
  expect(await runs({ home })).toMatchObject({ runs: [], unreadable: [{ run: 'r' }] });
});
