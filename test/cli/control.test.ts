import { existsSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cancel, exportRun, pause, resume, runs, status } from '../../index.js';
import { openHome } from '../../lib/home.js';
import { Run } from '../../lib/store/run.js';
import { easyTask, skerry, start, until } from '../support/cli.js';
import { file, scratch, tiny } from '../support/models.js';
import { evolveHere, plan } from '../support/search.js';

const task = file('easy.jsonl', easyTask());
const settings = { step: 25, stopAt: 99, validateEvery: 3 };

async function weightsOf(home) {
  const out = scratch();
  await exportRun('r', { out, home });
  return readFileSync(join(out, 'model.safetensors'));
}

test('a detached run can be paused, moved, resumed and cancelled, and ends as one of that length would', async () => {
  let home = join(scratch(), 'before');
  onTestFinished(() => existsSync(home) && pause('r', { home }));
  const finished = async () => (await status('r', { home })).generations.length;
  const flags = '--population 16 --generations 9999 --step 25 --stop-at 99 --validate-every 3 --name r --json'.split(
    ' ',
  );
  const detached = await skerry('evolve', task, '--model', tiny(), ...flags, '--detach', '--home', home);
  expect(detached).toMatchObject({ code: 0, json: { status: 'running' } });
  await until(async () => (await finished()) >= 2);
  expect(await skerry('pause', 'r', '--home', home, '--json')).toMatchObject({ code: 0, json: { status: 'paused' } });

  const before = await finished();
  renameSync(home, (home = join(scratch(), 'after')));
  const resumed = start(['resume', 'r', '--home', home, '--json']);
  await until(async () => (await finished()) > before);
  const seen = [];
  const followed = status('r', { home, follow: true }, { onProgress: ({ done }) => seen.push(done) });
  const cancelled = await skerry('cancel', 'r', '--home', home, '--json');
  expect(cancelled).toMatchObject({ code: 0, json: { status: 'cancelled', reason: null } });
  expect(await resumed.ended).toMatchObject({ code: 1, json: cancelled.json });
  expect(await followed).toEqual(cancelled.json);
  expect(seen[0]).toBeGreaterThan(before);
  expect(await resume('r', { home })).toEqual(cancelled.json);

  const { generations, base, best, comparison } = cancelled.json;
  const whole = await evolveHere(task, { ...settings, generations: generations.length });
  expect(best.heldOut).not.toBeNull();
  expect(whole.result).toMatchObject({ generations, base, best, comparison });
  expect((await weightsOf(home)).equals(await weightsOf(whole.home.folder))).toBe(true);
});

test('a run with no finished generation is cancelled with no result, until a new total takes it up', async () => {
  const home = scratch();
  const { store } = openHome({ home });
  await Run.create(store, { name: 'r' }, { kind: 'evolve', generations: 4, plan: await plan(task, {}, { store }) });
  expect(await pause('r', { home })).toMatchObject({ status: 'paused' });
  expect(await cancel('r', { home })).toMatchObject({ status: 'cancelled', best: { heldOut: null } });
  expect(await runs({ home })).toMatchObject({ runs: [{ status: 'cancelled' }] });
  const signal = AbortSignal.abort();
  expect(await resume('r', { home }, { signal })).toMatchObject({ status: 'cancelled' });
  expect(await resume('r', { home, generations: 2 }, { signal })).toMatchObject({ status: 'paused' });
});
