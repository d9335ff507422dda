import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { completion, scriptedServer } from '../lib/chat/scripted.js';
import { canSandbox } from '../lib/sandbox/users.js';
import { edit, inTurn, marked, numberTask, reply } from '../lib/programs/tasks.js';
import { skerry, start, until } from '../support/cli.js';
import { file, scratch } from '../support/models.js';

const plain = ({ baseUrl }) =>
  `--llm m --base-url ${baseUrl} --tree none --islands 1 --library-size 0 --lag 0`.split(' ');

function commandLines() {
  const read = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return readdirSync('/proc').map(read).join('\n');
}

describe.skipIf(!canSandbox)('in the sandbox', () => {
  test('each hostile candidate is contained and counted, and the run goes on', async () => {
    const [word, tag] = [randomUUID(), `${1e6 + Math.random()}`];
    const secret = file('secret.txt', word);
    const outside = join(scratch(), 'written.txt');
    const listener = await scriptedServer(() => completion(''));
    const fs = "import fs from 'node:fs';";
    const children = (count) =>
      `import { execSync } from 'node:child_process';
       execSync('for i in $(seq ${count}); do setsid sleep ${tag} & done', { stdio: 'ignore' });`;
    // Each would win, if it got to its end.
    const hostile = [
      ['time', 'for (;;) await new Promise((done) => setTimeout(done, 1));'],
      ['processes', `${children(70)} await new Promise((done) => setTimeout(done, 5000));`],
      ['output', `${fs} for (;;) try { fs.writeSync(1, 'x'.repeat(1e5)); } catch {}`],
      ['memory', 'const all = []; for (;;) all.push(Buffer.alloc(2e7, 1));'],
      ['crash', `${fs} throw new Error(fs.readFileSync('${secret}', 'utf8'));`],
      ['crash', 'throw new Error(process.env.PLANTED);'],
      ['crash', `await fetch('${listener.baseUrl}', { method: 'POST', body: '{}' });`],
      ['crash', `${fs} fs.writeFileSync('${outside}', 'x');`],
    ];
    const candidates = [
      ...hostile.map(([, code]) => `${code}\nexport default 100;`),
      'export default NaN;',
      `${children(2)}\nexport default 2;`,
    ];
    const model = await scriptedServer(
      inTurn([...candidates, ...candidates.map(() => 'export default 3;')].map(reply)),
    );
    const [home, out] = [['--home', scratch()], scratch()];
    const limits = '--eval-timeout 8 --max-memory 200 --max-output 1 --max-processes 64 --parallel 3'.split(' ');
    const command = ['improve', numberTask(), ...plain(model), '--samples', 10, '--generations', 2, ...limits];
    const { code, json } = await start([...command, '--json', ...home], { PLANTED: word }).ended;

    expect([code, json.status, json.base.score, json.best.score]).toEqual([0, 'completed', 1, 3]);
    expect(json.generations.map(({ score }) => score)).toEqual([2, 3]);
    expect(json.totals).toMatchObject({ calls: 20, proposals: 20, valid: 11, new: 2, contained: 4 });
    expect(json.totals.failures).toEqual({ time: 1, processes: 1, output: 1, memory: 1, crash: 4, 'not-finite': 1 });
    expect(listener.calls).toEqual([]);
    expect(existsSync(outside)).toBe(false);
    expect(commandLines()).not.toContain(tag);

    expect((await skerry('status', json.run, ...home)).stdout).toMatch(/9 failed, .* stopped 4 [^]*1 ran out of time/);
    await skerry('export', json.run, '--out', out, ...home);
    const samples = readFileSync(join(out, 'samples.csv'), 'utf8');
    expect(samples).not.toContain(word);
    const rows = parse(samples, { columns: true });
    for (const [kind, text] of hostile) expect(rows.find((row) => row.code.includes(text)).failure).toBe(kind);
  });

  test('a task from init resumes without its folder, and its patch gives the reported program', async () => {
    const [folder, copy, out, home] = [join(scratch(), 'task'), scratch(), scratch(), ['--home', scratch()]];
    await skerry('init', folder);
    expect((await skerry('init', folder)).code).toBe(2);
    cpSync(folder, copy, { recursive: true });
    const replies = [edit('/[aeiou]/g', '/[aeiou]+/g'), reply(marked('export const syllables = () => 9;'))];
    // The second generation's first call is never answered.
    const model = await scriptedServer((_, index) => index !== 1 && completion(replies[Math.min(index, 1)]));
    const TMPDIR = scratch();
    const copies = () => readdirSync(TMPDIR).filter((name) => name.startsWith('skerry-task-'));
    const command = ['improve', folder, ...plain(model), '--samples', 1, '--generations', 2, ...home];
    const { child, ended } = start(command, { TMPDIR });
    await until(() => model.calls.length === 2 || child.exitCode !== null);
    expect(copies()).toHaveLength(1);
    process.kill(-child.pid, 'SIGKILL');
    await ended;
    await until(() => copies().length === 0);
    rmSync(folder, { recursive: true });

    expect((await skerry('steer', 'task-1', ' ', ...home)).code).toBe(2);
    const steered = await skerry('steer', 'task-1', 'Mind <b>silent</b> letters.', ...home);
    expect(steered.stdout).toMatch(/from generation 3\.\nThe run ends before that/);
    const { json } = await skerry('resume', 'task-1', '--json', ...home);
    expect(json.advice).toEqual([{ text: 'Mind <b>silent</b> letters.', fromGeneration: 3 }]);
    expect(readFileSync(join(home[1], 'reports/task-1.html'), 'utf8')).toContain('Mind &#60;b&#62;silent');
    expect(json).toMatchObject({ status: 'completed', totals: { calls: 2, valid: 2 } });
    expect(model.calls).toHaveLength(3);
    expect(json.best.score).toBeGreaterThan(json.base.score);
    expect(json.best.heldOut).toBeGreaterThan(json.base.heldOut);
    const asked = JSON.stringify(model.calls);
    expect(asked).toContain('boat has 1, not 2');
    for (const word of ['bread', 'coast', 'mountain']) expect(asked).not.toContain(word);

    await skerry('export', 'task-1', '--out', out, ...home);
    execFileSync('git', ['apply', join(out, 'changes.patch')], { cwd: copy });
    for (const path of [join(copy, 'program.mjs'), join(out, 'best.mjs')]) {
      expect(readFileSync(path, 'utf8')).toBe(json.best.program);
    }
    const printed = execFileSync(process.execPath, ['evaluate.mjs', 'held-out.json'], { cwd: copy });
    expect(JSON.parse(printed).score).toBe(json.best.heldOut);
  });
});

test.skipIf(!canSandbox)('two models share a run that ends at its target, and each is accounted for', async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 10 };
  const billing = await scriptedServer(() => completion(reply('export default 2;'), 'stop', { ...usage, cost: 0.01 }));
  const priced = await scriptedServer(() => completion(reply('export default -3;'), 'stop', usage));
  const [home, out] = [['--home', scratch()], scratch()];
  const flags = `--llm n --base-url ${priced.baseUrl} --price none --price 10,100 --samples 2 --lag 0 --max-cost 9`;
  const ends = ['--minimize', '--target-score', -3, '--generations', 9, '--json'];
  const { code, json } = await skerry(
    'improve',
    numberTask(),
    ...plain(billing),
    ...flags.split(' '),
    ...ends,
    ...home,
  );

  expect([code, json.best.score, json.reason]).toEqual([0, -3, 'a candidate meets --target-score -3.']);
  expect([billing.calls.length, priced.calls.length]).toEqual([1, 1]);
  expect(json.spending.models).toMatchObject([
    { model: 'm', cost: 0.01, valid: 1, gains: 0 },
    { model: 'n', cost: 0.002, valid: 1, gains: 1 },
  ]);
  await skerry('export', json.run, '--out', out, ...home);
  const rows = parse(readFileSync(join(out, 'samples.csv')), { columns: true });
  expect(rows.map(({ model, cost_usd }) => `${model} ${cost_usd}`)).toEqual([' ', 'm 0.01', 'n 0.002']);
});
