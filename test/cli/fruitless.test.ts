import { expect, test } from 'vitest';
import { completion, scriptedServer } from '../lib/chat/scripted.js';
import { canSandbox } from '../lib/sandbox/users.js';
import { numberTask, reply } from '../lib/programs/tasks.js';
import { skerry, start } from '../support/cli.js';
import { file, scratch } from '../support/models.js';

const plain = ({ baseUrl }) =>
  `--llm m --base-url ${baseUrl} --tree none --islands 1 --library-size 0 --name a --json`.split(' ');
const table = () =>
  file('t.csv', ['x,y', ...Array.from({ length: 30 }, (_, x) => `${x},${x * x + (x % 3)}`)].join('\n'));

test('a search with no valid proposal fails with the cause, and stays failed after an export', async () => {
  const model = await scriptedServer(() => completion('```python\nunheard_of(x)\n```'));
  const home = ['--home', scratch()];
  const command = ['discover', table(), ...plain(model), '--samples', 2, '--generations', 1, '--refiner-calls', 0];
  // The run's own server is not behind a proxy.
  const proxy = new URL(model.baseUrl).origin;
  const { code, json } = await start([...command, ...home], { https_proxy: proxy, no_proxy: '' }).ended;
  expect([code, json.status]).toEqual([1, 'failed']);
  expect(json.reason).toMatch(/no valid proposal in 2 tries.*unheard_of/);
  expect((await skerry('export', 'a', '--out', scratch(), ...home)).code).toBe(0);
  expect((await skerry('status', 'a', '--json', ...home)).json.status).toBe('failed');
});

test('a result that the numeric search found alone says so', async () => {
  const model = await scriptedServer(() => completion(''));
  const { code, json } = await skerry('discover', table(), ...plain(model), '--generations', 1, '--home', scratch());
  expect([code, json.modelFault]).toEqual([0, expect.stringContaining('held no code')]);
});

test.skipIf(!canSandbox)('a cap that cuts every reply ends the run early, and a higher one mends it', async () => {
  const model = await scriptedServer(({ max_tokens: cap }) =>
    cap < 5000 ? completion('', 'length') : completion(reply('export default 2;')),
  );
  const home = ['--home', scratch()];
  const command = ['improve', numberTask(), ...plain(model), '--samples', 8, '--generations', 3, '--max-tokens', 100];
  const { code, json } = await skerry(...command, ...home);
  // The second generation had begun.
  expect([code, model.calls.length, json.reason]).toEqual([1, 16, expect.stringContaining('a higher --max-tokens')]);
  const resumed = await skerry('resume', 'a', '--max-tokens', 9000, '--json', ...home);
  expect([resumed.code, resumed.json.best.score]).toEqual([0, 2]);
});
