import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { Child, describeExit, runProgram } from '../../../lib/process/child.js';

const node = (source, options?) => new Child(process.execPath, ['-e', source], options);

test('a program that cannot start is reported as an exit, and killing it harms nobody', async () => {
  const child = new Child('no-such-program', [], { guarded: true });
  child.kill();
  expect(describeExit(await child.exited)).toContain('ENOENT');
  expect(await child.closed).toBe(child.exit);
  await expect(runProgram('no-such-program', [])).rejects.toThrow('ENOENT');
});

test('a program is given its input, and its failure quotes what it complained of', async () => {
  const run = (source) => runProgram(process.execPath, ['-e', source], { input: 'é'.repeat(100_000) });
  expect(await run('process.stdin.pipe(process.stdout)')).toBe('é'.repeat(100_000));
  await expect(run('console.error("no good"); process.exit(3)')).rejects.toThrow(/status 3\nno good/);
});

test('a record with a limit keeps the end of the output', async () => {
  const child = node('process.stderr.write("x".repeat(5000) + "end")');
  const output = child.record(5);
  await child.closed;
  expect(output).toEqual({ stdout: '', stderr: 'xxend' });
});

test('waiting for a child gives its exit only if it ends before it is ready', async () => {
  const stdio = ['ignore', 'ignore', 'ignore', 'ipc'];
  expect(await node('process.exit(4)', { stdio }).ready()).toEqual({ code: 4, signal: null });
  const stubborn = node('process.send("ready"); setInterval(() => {}, 1000)', { stdio });
  expect(await stubborn.ready()).toBeUndefined();
  await stubborn.stop(10);
  expect(stubborn.exit.signal).toBe('SIGKILL');
});

describe.skipIf(process.platform === 'win32')('with process groups', () => {
  test('killing a guarded child ends its own children too', async () => {
    const child = new Child('sleep 600 & echo; wait', [], { shell: true, guarded: true });
    await once(child.pipe(1), 'data');
    child.kill();
    // The pipes close only when `sleep` has gone.
    expect((await child.closed).signal).toBe('SIGKILL');
  });

  test('a program that is too slow fails, even if a child of its own holds the pipes', async () => {
    // The loop ends when it finds its output closed.
    const script = '(while echo; do sleep 0.1; done) & wait';
    await expect(runProgram('sh', ['-c', script], { timeoutMilliseconds: 200 })).rejects.toThrow('SIGKILL');
  });
});
