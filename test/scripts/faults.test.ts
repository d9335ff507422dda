// The short form of the fault suite, and proof that its checks can fail.
import { execFile } from 'node:child_process';
import { describe, expect, onTestFinished, test } from 'vitest';
import { compiledFile } from '../../lib/process/compiled.js';
import { encode } from '../../lib/store/records.js';
import { Family } from '../../scripts/support/family.js';
import { commandOf } from '../../scripts/support/processes.js';
import { Ledger } from '../../scripts/faults/ledger.js';
import { until } from '../support/cli.js';

describe.skipIf(process.platform !== 'linux')('the suite', () => {
  test.concurrent.for([
    ['evolve', 'kill the command|supervisor|disk'],
    ['discover', 'child|chat server off: reset|chat: cut'],
  ])('a run of %s comes through faults whole', async ([kind, only], { expect, signal }) => {
    const flags = ['--kinds', kind, '--only', only, ...'--places local --seed 1 --faults 2 --per-run 3'.split(' ')];
    const script = compiledFile('scripts/faults/main.js');
    const output = await new Promise((resolve) =>
      execFile(process.execPath, [script, ...flags], { signal }, (_, stdout, stderr) => resolve(stdout + stderr)),
    );
    expect(output).toMatch(/^[2-9] faults in \d runs?, 0 breaches/m);
  });

  test("knows an orphan as its own, and no other family's process", async () => {
    const [family, other] = [new Family(), new Family()];
    onTestFinished(() => [family, other].forEach((one) => one.close()));
    other.start('sleep', ['600'], { stdio: 'ignore' });
    family.start('sh', ['-c', 'sleep 601 &'], { stdio: 'ignore' });
    await until(() => family.living().map(commandOf).join() === 'sleep 601');
    family.close();
    await until(() => family.living().length === 0);
    expect(other.living().map(commandOf)).toEqual(['sleep 600']);
  });
});

test('the ledger notices a record that is lost, changed, different or bought again', async () => {
  const reply = 'generations/000000/replies/a.jsonl';
  const recordsOf = (result) => ({ lost: 1, changed: 2, result, [reply]: { request: { seed: 7 } } });
  const ledgerOf = async (records) => {
    const ledger = new Ledger({
      paths: async () => Object.keys(records),
      read: async (path) => `${encode(records[path])}`,
    });
    await ledger.update();
    return ledger;
  };
  const records = recordsOf({ best: 1, seconds: 1 });
  const ledger = await ledgerOf(records);
  ledger.onCall({ seed: 8 });
  await ledger.audit(await ledgerOf(recordsOf({ best: 1, seconds: 2 })));
  expect([...ledger.breaches]).toEqual([]);

  delete records.lost;
  records.changed = 3;
  ledger.onCall({ seed: 7 });
  await ledger.audit(await ledgerOf(recordsOf({ best: 2, seconds: 1 })));
  expect([...ledger.breaches]).toEqual([
    `${reply} was bought again`,
    'lost was lost',
    'changed was changed',
    "1 records differ from the undisturbed run's, such as result",
  ]);
});
