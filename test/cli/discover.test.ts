import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { refusal, scriptedServer } from '../lib/chat/scripted.js';
import { csvOf, proposer } from '../lib/searches/discover/runs.js';
import { tableOf } from '../lib/equations/tables.js';
import { skerry, start, until } from '../support/cli.js';
import { scratch, tiny } from '../support/models.js';

const ranges = { x: [1, 3], v: [1, 2] };
const noisy = csvOf(tableOf(ranges, (x, v) => x * v + Math.sin(v), { rows: 60, noise: 0.02 }));
const words = (text) => text.split(' ');
const served = ({ baseUrl }) => ['--llm', 'm', '--base-url', baseUrl];

test('an exact law ends the search, and status, predict, export and fit agree with it', async () => {
  const law = (x, v) => (1.37 * x) / v;
  const [home, out] = [['--home', scratch()], scratch()];
  const [table, beyond] = [csvOf(tableOf(ranges, law)), csvOf(tableOf({ x: [5, 9], v: [1, 2] }, law, { rows: 5 }))];
  const { code, json, stderr } = await skerry('discover', table, '--test', beyond, '--json', ...home);
  expect([code, json.status, json.generations.length]).toEqual([0, 'completed', 1]);
  expect(json.best).toMatchObject({ expression: '1.37*x/v', python: expect.stringContaining('def equation(x, v):') });
  expect(json.best.tests).toEqual([{ file: beyond, mse: expect.closeTo(0, 20), nmse: expect.closeTo(0, 20) }]);
  expect(stderr).toContain('The target is "y"');
  expect((await skerry('status', json.run, '--json', ...home)).json).toEqual(json);
  expect((await skerry('status', json.run, ...home)).stdout).toMatch(/pick → \d.*1\.37\*x\/v[^]*--llm local/);

  const rows = parse((await skerry('predict', json.run, beyond, ...home)).stdout, { columns: true, cast: true });
  expect(rows).toHaveLength(5);
  for (const row of rows)
    expect(row).toMatchObject({ 'predicted y': expect.closeTo(row.y, 9), 'outside fitted range': 'x' });

  await skerry('export', json.run, '--out', out, ...home);
  expect(readFileSync(join(out, 'equation.py'), 'utf8')).toBe(json.best.python);
  expect(parse(readFileSync(join(out, 'front.csv')), { columns: true })).toHaveLength(json.front.length);
  expect((await skerry('fit', table, '--equation', 'k*x/v', '--json')).json.constants.k).toBeCloseTo(1.37, 9);
});

test('a run killed with -9 resumes to the result of an uninterrupted one, and buys no reply twice', async () => {
  const [whole, broken] = [await scriptedServer(proposer), await scriptedServer(proposer)];
  const [first, second] = [scratch(), scratch()];
  const command = ['discover', noisy, ...words('--generations 2 --samples 2 --name a --json')];
  const expected = (await skerry(...command, ...served(whole), '--home', first)).json;
  expect(expected.ideas).toBeGreaterThan(0);

  const { child, ended } = start([...command, ...served(broken), '--home', second]);
  const proposed = (island) =>
    existsSync(join(second, `store/runs/a/generations/000001/island-${island}/propose.jsonl`));
  await until(() => proposed(0) && proposed(1));
  process.kill(-child.pid, 'SIGKILL');
  await ended;
  expect((await skerry('status', 'a', '--json', '--home', second)).json).toMatchObject({
    status: 'paused',
    best: null,
  });
  expect((await skerry('resume', 'a', '--json', '--home', second)).json).toEqual(expected);
  expect(broken.calls).toHaveLength(whole.calls.length);
});

test('a wrong key, a wrong model and a cap each stop a run resumably, and no key is kept', async () => {
  const [wrong, right] = ['sk-wrong-0123456789', 'sk-right-0123456789'];
  const server = await scriptedServer((body, index) => {
    if (!server.calls[index].headers.authorization.endsWith(right)) return refusal(401, `Incorrect API key: ${wrong}`);
    return body.model === 'n' ? proposer(body) : refusal(404, 'No such model');
  });
  const [home, out] = [scratch(), scratch()];
  const outputs = [];
  const run = async (key, ...args) => {
    outputs.push(await start([...args, '--json', '--home', home], { SKERRY_API_KEY: key, SKERRY_DEBUG: '1' }).ended);
    return outputs.at(-1);
  };
  const baseline = words(
    '--name a --tree none --library-size 0 --representations code --refiner-calls 0 --max-calls 20',
  );
  const refused = await run(wrong, 'discover', noisy, ...served(server), ...baseline);
  expect(refused).toMatchObject({
    code: 1,
    json: { status: 'failed' },
    stderr: expect.stringContaining('Cap: 20 calls'),
  });
  expect(server.calls.length).toBeLessThanOrEqual(8);
  expect((await run(right, 'resume', 'a')).json).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('No such model'),
  });

  const capped = (await run(right, 'resume', 'a', '--llm', 'n')).json;
  expect(capped).toMatchObject({
    status: 'completed',
    totals: { calls: 16 },
    best: { heldOut: { nmse: expect.any(Number) } },
  });
  expect((await run(right, 'resume', 'a', '--generations', 9)).code).toBe(2);
  expect((await run(right, 'resume', 'a', '--max-calls', 24)).json).toMatchObject({
    model: 'n',
    totals: { calls: 24 },
  });

  await run(right, 'export', 'a', '--out', out);
  const samples = parse(readFileSync(join(out, 'samples.csv')), { columns: true });
  expect(samples.map(({ origin, prompt_tokens }) => [origin, prompt_tokens])).toEqual(Array(24).fill(['model', '7']));
  const files = readdirSync(home, { recursive: true }).map((name) => join(home, name));
  const kept = files
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .map((path) => readFileSync(path, 'latin1'));
  expect(kept.some((text) => text.includes('coevoIsland'))).toBe(true);
  expect([...kept, JSON.stringify(outputs)].filter((text) => text.includes(wrong) || text.includes(right))).toEqual([]);
});

test('a local model proposes on our engine, and its library starts a frozen run', async () => {
  const [home, out] = [['--home', scratch()], scratch()];
  const command = [
    'discover',
    noisy,
    '--llm',
    `local:${tiny()}`,
    ...words('--generations 2 --refiner-calls 0 --json'),
    ...home,
  ];
  const { json } = await skerry(...command, '--guess', 'a*x');
  // A random model writes a valid formula only by luck.
  const status = json.totals.valid > 0 ? 'completed' : 'failed';
  expect(json).toMatchObject({ status, totals: { proposals: 16, refined: 0 } });
  expect(json.totals.replyTokens).toBeGreaterThan(16);

  await skerry('export', json.run, '--out', out, ...home);
  const library = join(out, 'library.json');
  const { ideas } = JSON.parse(readFileSync(library, 'utf8'));
  writeFileSync(
    library,
    JSON.stringify({ ideas: [{ ...ideas[0], name: 'Product', definition: 'Multiply the inputs.' }] }),
  );
  const { requests } = (await skerry(...command, '--library', library, '--frozen', '--dry-run')).json;
  expect(JSON.stringify(requests)).toContain('Multiply the inputs.');
});
