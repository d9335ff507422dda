import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { numbered } from '../../lib/store/records.js';
import { acquireServer } from '../../server/server.js';
import { easyTask, skerry, start, until } from '../support/cli.js';
import { file, scratch, tiny } from '../support/models.js';

const task = file('easy.jsonl', easyTask());
const settings = {
  '--population': 64,
  '--generations': 8,
  '--validate-every': 3,
  '--step': 25,
  '--stop-at': 99,
  '--name': 'r',
};
const evolveArgs = (home, ...rest) => {
  const usual = Object.entries(settings).filter(([flag]) => !rest.includes(flag));
  return ['evolve', task, '--model', tiny(), ...usual.flat(), '--home', home, '--json', ...rest];
};
const generationOf = (home, index) => join(home, 'store/runs/r/generations', numbered(index));
const hasFinished = (home, index) => () => existsSync(join(generationOf(home, index), 'summary.jsonl'));
const processesIn = (home) =>
  execFileSync('ps', ['-eo', 'args'])
    .toString()
    .split('\n')
    .filter((line) => line.includes(home));

async function weightsOf(home) {
  const out = scratch();
  expect((await skerry('export', 'r', '--out', out, '--home', home)).code).toBe(0);
  return readFileSync(join(out, 'model.safetensors'));
}

let reference;
function uninterrupted() {
  const home = scratch();
  return (reference ??= skerry(...evolveArgs(home)).then(async (ran) => ({
    ...ran,
    home,
    weights: await weightsOf(home),
  })));
}

async function expectSameAsUninterrupted(home, ran) {
  const { json, weights } = await uninterrupted();
  expect(ran.json).toEqual(json);
  expect((await weightsOf(home)).equals(weights)).toBe(true);
}

test('a run prints one JSON object, which status and resume repeat, and leaves nothing running', async () => {
  const { code, json, stderr, home, weights } = await uninterrupted();
  expect(code).toBe(0);
  expect(json).toMatchObject({
    run: 'r',
    status: 'completed',
    base: { train: 0, heldOut: 0 },
    examples: { heldOut: 6 },
  });
  expect(json.generations).toHaveLength(8);
  expect(json.generations[7].mean).toBeGreaterThan(json.generations[0].mean);
  expect(weights.equals(readFileSync(join(tiny(), 'model.safetensors')))).toBe(false);
  expect(json.winner.kind).not.toBe('base');
  expect(stderr).toMatch(/Temporal UI: http:\/\/127\.0\.0\.1:\d+/);
  expect(stderr).toMatch(/σ [\d.]+ on gains, σ [\d.]+ on matrices, step [\d.]+/);
  expect(processesIn(home)).toEqual([]);

  for (const command of ['status', 'resume'])
    expect((await skerry(command, 'r', '--home', home, '--json')).json).toEqual(json);
  expect((await skerry('runs', '--home', home)).stdout).toMatch(/r +evolve +completed .* 8\/8/);
  expect((await skerry('status', 'r', '--home', home)).stdout).toMatch(/Held out +6 +0\.000/);
});

describe('a resumed run ends with the same weights and scores as an uninterrupted one', () => {
  test('after Ctrl-C', async () => {
    const home = scratch();
    const { child, ended } = start(evolveArgs(home));
    await until(hasFinished(home, 1));
    process.kill(-child.pid, 'SIGINT');
    expect(await ended).toMatchObject({ code: 1, json: { status: 'paused', best: { heldOut: null } } });
    expect(processesIn(home)).toEqual([]);
    await expectSameAsUninterrupted(home, await skerry('resume', 'r', '--home', home, '--json'));
  });

  test("after kill -9 at three moments, the last with Temporal's database deleted", async () => {
    const home = scratch();
    const moments = [
      () => existsSync(join(home, 'store/runs/r/run.jsonl')),
      hasFinished(home, 2),
      () => existsSync(generationOf(home, 5)),
    ];
    for (const [index, moment] of moments.entries()) {
      const { child, ended } = start(index === 0 ? evolveArgs(home) : ['resume', 'r', '--home', home]);
      await until(moment);
      process.kill(index === 1 ? child.pid : -child.pid, 'SIGKILL');
      await ended;
      await until(() => processesIn(home).length === 0);
    }
    expect((await skerry('status', 'r', '--home', home, '--json')).json.status).toBe('paused');
    const temporalFiles = readdirSync(join(home, 'server')).filter((name) => name.includes('.db'));
    expect(temporalFiles).not.toEqual([]);
    for (const name of temporalFiles) rmSync(join(home, 'server', name));
    await expectSameAsUninterrupted(home, await skerry('resume', 'r', '--home', home, '--json'));
  });

  test('after it finished a smaller total', async () => {
    const home = scratch();
    expect((await skerry(...evolveArgs(home, '--generations', 4))).json.status).toBe('completed');
    const extended = await skerry('resume', 'r', '--generations', 8, '--home', home, '--json');
    await expectSameAsUninterrupted(home, extended);
  });
});

test('two commands on one home share a server, and a run takes one command at a time', async () => {
  const home = scratch();
  const long = start(evolveArgs(home, '--generations', 10_000));
  await until(hasFinished(home, 0));
  expect(await skerry('resume', 'r', '--home', home)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Another command'),
  });
  const short = start(evolveArgs(home, '--name', 'other'));
  await until(() => short.output.stderr.includes('Temporal UI'));
  long.child.kill('SIGINT');

  const [first, second] = [await long.ended, await short.ended];
  const address = ({ stderr }) => /Temporal UI: http:\/\/[^/]+/.exec(stderr)[0];
  expect(address(second)).toBe(address(first));
  expect(second.json).toEqual({ ...(await uninterrupted()).json, run: 'other' });
  expect(processesIn(home)).toEqual([]);
});

test('a run has a child for each generation and island, continues as new, and keeps prompts out of its history', async () => {
  const home = scratch();
  const { json } = await skerry(
    ...evolveArgs(home, '--generations', 60, '--population', 2, '--islands', 2, '--validate-every', 100),
  );
  expect(json.generations).toHaveLength(60);
  const server = await acquireServer(home);
  const connection = await Connection.connect({ address: server.address });
  onTestFinished(() => connection.close().then(server.release));
  const { workflow } = new Client({ connection, namespace: server.namespace });

  const island = workflow.getHandle('r/generation-60/island-2');
  expect((await island.describe()).parentExecution.workflowId).toBe('r/generation-60');
  expect((await workflow.getHandle('r/generation-60').describe()).parentExecution.workflowId).toBe('r');
  const { events } = await workflow.getHandle('r').fetchHistory();
  expect(events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId).toBeTruthy();
  const scheduled = (await island.fetchHistory()).events.find((event) => event.activityTaskScheduledEventAttributes);
  const input = Buffer.from(scheduled.activityTaskScheduledEventAttributes.input.payloads[0].data).toString();
  expect(JSON.parse(input)).toEqual({ run: 'r', generation: 59, island: 1, unit: 0 });
});

test('a failure ends the command with its cause, and the run can be resumed once it is mended', async () => {
  const home = scratch();
  const score = file('score.mjs', 'export default (reply) => reply.length;');
  expect((await skerry(...evolveArgs(home, '--generations', 1, '--max-tokens', 3, '--score', score))).code).toBe(0);
  const original = readFileSync(score);
  rmSync(score);
  const failed = await skerry('resume', 'r', '--generations', 2, '--home', home, '--json');
  expect(failed).toMatchObject({
    code: 1,
    json: { status: 'failed', reason: expect.stringContaining('has changed or gone') },
  });
  writeFileSync(score, original);
  expect((await skerry('resume', 'r', '--home', home, '--json')).json.generations).toHaveLength(2);
});

test.each([
  [['--score', file('broken.mjs', 'export default () => { throw new Error("oops"); };')], /every reply.*oops/],
  [['--score', 'exact', '--extract', 'Answer: (k)'], /matches none of the base model's/],
])('a run with nothing to follow counts as bad input, and offers no resume: %#', async (flags, reason) => {
  const home = scratch();
  const small = ['--model', tiny(), '--max-tokens', 2, '--population', 2, '--name', 'r', '--home', home];
  const { code, stdout } = await skerry('evolve', task, ...small, ...flags);
  expect({ code, stdout }).toEqual({ code: 2, stdout: expect.stringMatching(reason) });
  expect(stdout + readFileSync(/Report: (.*)/.exec(stdout)[1], 'utf8')).not.toContain('skerry resume');
});

test('--each runs every task with the paper’s preset, and shows copying beside the scores', async () => {
  const arc = (colour) =>
    JSON.stringify({
      train: [1, 2].map((n) => ({ input: [[n]], output: [[colour]] })),
      test: [{ input: [[3]], output: [[colour]] }],
    });
  const tasks = [file('a.json', arc(4)), file('b.json', arc(5))];
  const flags = ['--preset', 'paper', '--population', 6, '--generations', 1, '--model', tiny(), '--home', scratch()];
  const { code, stdout, stderr } = await skerry('evolve', ...tasks, '--each', ...flags);
  expect(code).toBe(0);
  expect(stderr).toContain('6 members on 4 islands, 2 prompts a generation, dense noise, elite update');
  expect(stdout).toMatch(/a-1 +Held out +1 .* 0\.800 +1\.000 +0\.000\nb-1 +Held out/);
});

test.each([
  [['evolve', 'absent.jsonl'], 'There is no file or folder absent.jsonl'],
  [['evolve', task, '--model', './absent'], 'There is no model folder "./absent"'],
  [['evolve', task, '--noise', 'pink'], '--noise cannot be "pink"'],
  [['evolve', task, '--population', 'many'], 'It must be a number'],
  [['evolve', task, '--name', '../up'], 'A run cannot be named "../up"'],
  [['resume', 'nothing'], 'This home has no run "nothing"'],
])('%j is refused with status 2 before any run starts', async (args, message) => {
  const home = join(scratch(), 'home');
  const { code, stderr, json } = await skerry(...args, '--home', home, '--json');
  expect({ code, stderr, error: json.error }).toEqual({
    code: 2,
    stderr: expect.stringContaining(message),
    error: expect.stringContaining(message),
  });
  expect(existsSync(home)).toBe(false);
});
