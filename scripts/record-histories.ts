// Runs every kind of search, and keeps histories of its workflows for test/workflows/replay.test.ts. Linux only.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { shippedFile } from '../lib/process/compiled.js';
import { ChatServer } from './faults/chat.js';
import { Command, withoutAccounts } from './support/command.js';
import { Family } from './support/family.js';
import { withExecutions, type Execution } from './faults/histories.js';
import { argsOf, CHEAPEST, SUBJECTS, writeInputs, type Subject } from './faults/subjects.js';

/** Each with its generations and more flags. */
const RUNS: Record<string, [Subject, number, string]> = {
  evolve: [SUBJECTS.evolve, 2, '--seed 0'],
  'evolve-stopped': [CHEAPEST, 2, '--stop-at 0'],
  // Long enough that the run, and then an island, continue as new.
  'evolve-long': [CHEAPEST, 60, '--validate-every 60'],
  'evolve-wide': [CHEAPEST, 1, '--population 720 --noise dense'],
  discover: [SUBJECTS.discover, 1, '--refiner-calls 1'],
  numeric: [SUBJECTS.numeric, 1, '--islands 1'],
  improve: [SUBJECTS.improve, 4, '--islands 2'],
};

/** The first and the last of each workflow. */
function sampleOf(executions: Execution[]): Execution[] {
  const types = executions.map(({ type }) => type);
  return executions.filter(({ type }, index) => index === types.indexOf(type) || index === types.lastIndexOf(type));
}

const home = mkdtempSync(join(tmpdir(), 'skerry-histories-'));
const [family, chat] = [new Family(), new ChatServer(() => undefined)];
process.on('SIGINT', () => process.exit(1));
const baseUrl = `http://127.0.0.1:${await chat.open()}/v1`;
writeInputs(home);
for (const [name, [subject, generations, flags]] of Object.entries(RUNS)) {
  console.log(name);
  const own = flags.split(' ');
  const isReplaced = (word = ''): boolean => word.startsWith('--') && own.includes(word);
  const usual = argsOf(subject, generations, baseUrl).filter(
    (word, at, all) => !isReplaced(word) && !isReplaced(all[at - 1]),
  );
  const args = [...usual, ...own, '--name', name, '--home', home];
  const command = new Command(args, { family, cwd: home, env: withoutAccounts() });
  await command.ended;
  if (command.result.status !== 'completed') throw new Error(`${name} did not complete.\n${command.output.stderr}`);
}
chat.close();

const out = shippedFile('test/fixtures/histories');
await withExecutions(home, async (executions) => {
  rmSync(out, { recursive: true, force: true });
  mkdirSync(out);
  for (const name of Object.keys(RUNS)) {
    const kept = sampleOf(executions.filter(({ workflowId }) => workflowId.split('/')[0] === name));
    const records = await Promise.all(
      kept.map(async ({ workflowId, history }) => ({
        workflowId,
        history: JSON.parse(historyToJSON(await history())),
      })),
    );
    // A worker is known as its process and machine.
    const text = JSON.stringify(records).replaceAll(`@${hostname()}`, '@host');
    writeFileSync(join(out, `${name}.json.gz`), gzipSync(text));
  }
});
rmSync(home, { recursive: true });
