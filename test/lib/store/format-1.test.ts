import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { exportRun, predict, report, runs, status } from '../../../index.js';
import { listTensors, readFloats } from '../../../lib/model/safetensors.js';
import { start } from '../../support/cli.js';
import { scratch } from '../../support/models.js';
import { contentsOf, storedHome, tinyInCache } from '../../support/stored.js';
import { completion, scriptedServer } from '../chat/scripted.js';
import { proposer } from '../searches/discover/runs.js';
import { canSandbox } from '../sandbox/users.js';

const near = (values, digits) => values.map((value) => expect.closeTo(value, digits));

/** Also checks that the command left every stored file as it was. */
async function resumed(home, args, env = {}) {
  const before = contentsOf(home);
  const { json } = await start(['resume', ...args, '--home', home, '--json'], env).ended;
  expect(contentsOf(home)).toMatchObject(before);
  return json;
}

test.each(['evolve', 'discover', 'improve', 'score'])(
  'stored runs of %s are listed, reported and shown as they were',
  async (kind) => {
    const { home, expected } = storedHome(kind);
    const listed = (await runs({ home })).runs;
    expect(listed.map(({ status }) => status)).toEqual(kind === 'score' ? ['completed'] : ['completed', 'paused']);
    for (const { run } of listed) {
      expect(await status(run, { home })).toMatchObject(expected(run));
      expect(readFileSync((await report(run, { home })).path, 'utf8')).toContain(run);
    }
  },
);

describe('a stored run of evolve', () => {
  test('exports the weights that it did', async () => {
    const [{ home, expected }, out] = [storedHome('evolve'), scratch()];
    const { code } = await start(['export', 'evolve-finished', '--out', out, '--home', home], tinyInCache()).ended;
    expect(code).toBe(0);
    const tensors = await listTensors(join(out, 'model.safetensors'));
    for (const [name, first] of Object.entries(expected('weights'))) {
      const values = await readFloats(tensors.find((tensor) => tensor.name === name));
      expect([...values.slice(0, first.length)], name).toEqual(near(first, 5));
    }
  });

  test('goes on from a pause as its finished twin did, and past its total', async () => {
    const { home, expected } = storedHome('evolve');
    const { status, generations } = await resumed(home, ['evolve-paused', '--generations', 9], tinyInCache());
    expect([status, generations.length]).toEqual(['completed', 9]);
    // Processors round differently, and a swap of two ranks would move the later generations further.
    const twin = expected('evolve-finished').generations.map(({ mean }) => mean);
    expect(generations.slice(0, 5).map(({ mean }) => mean)).toEqual(near(twin.slice(0, 5), 3));
  });
});

describe('a stored run of discover', () => {
  test('predicts and exports what it did', async () => {
    const [{ home, expected }, out] = [storedHome('discover'), scratch()];
    const { predictions } = await predict('discover-finished', join(home, 'table.csv'), { home });
    expect(predictions).toEqual(near(expected('predictions').predictions, 12));

    await exportRun('discover-finished', { home, out });
    const { best, ideas, totals } = expected('discover-finished');
    const read = (name) => readFileSync(join(out, name), 'utf8');
    expect(read('equation.py')).toBe(best.python);
    expect(JSON.parse(read('library.json')).ideas).toHaveLength(ideas);
    expect(parse(read('samples.csv'), { columns: true })).toHaveLength(totals.proposals + totals.refined);
  });

  test('goes on from a pause, and buys none of its stored replies again', async () => {
    const [{ home, expected }, server] = [storedHome('discover'), await scriptedServer(proposer)];
    const bought = Object.entries(contentsOf(home))
      .filter(([key]) => /discover-paused.*\/replies\//.test(key))
      .map(([, text]) => JSON.parse(text.split('\n')[1]).request.seed);
    const { status, best, totals } = await resumed(home, ['discover-paused', '--base-url', server.baseUrl]);
    expect([status, best.expression]).toEqual(['completed', expected('discover-finished').best.expression]);
    expect(server.calls.filter(({ body }) => bought.includes(body.seed))).toEqual([]);
    expect(bought.length + server.calls.length).toBe(totals.calls);
  });
});

describe('a stored run of improve', () => {
  test('exports the patch that it did', async () => {
    const [{ home, expected }, out] = [storedHome('improve'), scratch()];
    await exportRun('improve-finished', { home, out });
    expect(readFileSync(join(out, 'changes.patch'), 'utf8')).toBe(expected('improve-finished').patch);
  });

  test.skipIf(!canSandbox)('goes on from a pause with its own copy of the task', async () => {
    const { home } = storedHome('improve');
    const server = await scriptedServer(() => completion('Code:\n```\nexport default 5000;\n```'));
    const { status, best } = await resumed(home, ['improve-paused', '--base-url', server.baseUrl]);
    expect([status, best.score]).toEqual(['completed', 5000]);
  });
});
