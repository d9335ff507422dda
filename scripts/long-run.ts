// Runs `evolve` for many generations at its cheapest, and measures whatever could grow with a run's length.
// Usage: node dist/scripts/long-run.js [GENERATIONS] [more flags of evolve]. Linux only.
//
// Over 2,000 generations on two cores, the largest history had 511 events and 116,041 bytes, where Temporal allows
// 51,200 and 50 MB. From generation 200 to 1,995, the command grew from 186 to 257 MB and the server from 242 to 354
// MB. A poll does not grow, and `status` grows by about 0.2 ms a generation, since it checks every summary.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openHome } from '../lib/home.js';
import { sum } from '../lib/statistics.js';
import { Run } from '../lib/store/run.js';
import { status } from '../api/status.js';
import { searchOf } from '../lib/searches/registry.js';
import { Command, withoutAccounts } from './support/command.js';
import { Family } from './support/family.js';
import { residentBytes } from './support/processes.js';
import { largestPayload, withExecutions } from './faults/histories.js';
import { CHEAPEST, writeInputs } from './faults/subjects.js';

const [length = '2000', ...flags] = process.argv.slice(2);
const STRETCHES = 10;
const ROLES = [/cli\/main\.js/, /model-process\.js/, /start-dev/];
const printRow = (...cells: (string | number)[]): void => console.log(`| ${cells.join(' | ')} |`);

async function cpuMilliseconds(work: () => Promise<unknown>, times: number): Promise<string> {
  await work();
  const before = process.cpuUsage();
  for (let time = 0; time < times; time++) await work();
  const { user, system } = process.cpuUsage(before);
  return ((user + system) / 1000 / times).toFixed(1);
}

const home = mkdtempSync(join(tmpdir(), 'skerry-long-'));
const { store } = openHome({ home });
const family = new Family();
process.on('SIGINT', () => process.exit(1));
writeInputs(home);
const args = [...CHEAPEST.args, '--generations', length];
const command = new Command([...args, '--name', 'long', '--home', home, ...flags], {
  family,
  cwd: home,
  env: withoutAccounts(),
});

while (!command.hasEnded && (await Run.names(store)).length === 0) await sleep(200);
const run = await Run.open(store, 'long');
printRow('Generations', 'CPU s each', 'Command, MB', 'Model, MB', 'Server, MB', 'A poll, CPU ms', '`status`, CPU ms');
printRow(...Array(7).fill('---'));
let last = { finished: 0, cpuSeconds: 0 };
for (let stretch = 1; stretch <= STRETCHES && !command.hasEnded; stretch++) {
  // The last look comes while the processes are still there.
  const goal = Math.min((stretch * Number(length)) / STRETCHES, Number(length) - 5);
  while (!command.hasEnded && (await run.state()).finished < goal) await sleep(200);
  const { finished } = await run.state();
  const cpuSeconds = sum(family.living().map((member) => member.cpuSeconds));
  printRow(
    finished,
    ((cpuSeconds - last.cpuSeconds) / (finished - last.finished)).toFixed(3),
    ...ROLES.map((role) => (sum(family.running(role).map(residentBytes)) / 2 ** 20).toFixed(0)),
    await cpuMilliseconds(async () => searchOf(run).progress(run, await run.state()), 50),
    await cpuMilliseconds(() => status('long', { home }), 3),
  );
  last = { finished, cpuSeconds };
}
await command.ended;
if (command.result.status !== 'completed')
  throw new Error(`The run in ${home} did not complete.\n${command.output.stderr}`);

await withExecutions(home, async (executions) => {
  console.log();
  printRow('Workflow', 'Executions', 'Most events', 'Most bytes', 'Largest payload, bytes');
  printRow(...Array(5).fill('---'));
  for (const type of new Set(executions.map(({ type }) => type))) {
    const own = executions.filter((execution) => execution.type === type);
    const payloads: number[] = [];
    for (const { history } of own) payloads.push(largestPayload(await history()));
    const figures = [own.map((one) => one.historyLength), own.map((one) => one.historySize ?? 0), payloads];
    printRow(`\`${type}\``, own.length, ...figures.map((values) => values.reduce((a, b) => Math.max(a, b))));
  }
});
rmSync(home, { recursive: true });
