// Each probe stops by itself a little past the limit. Its control is the same probe, with the limit raised or no sandbox.
import { randomInt } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { until } from '../../support/cli.js';
import { forEachUser, processesWith, PYTHON } from './users.js';

const DONE = { kind: 'exit', code: 0 };
const python = (source) => [PYTHON, '-c', `import mmap, os, threading, time\nMB = 2**20\n${source}`];
/** A number of seconds by which one test's sleepers are known. */
const unique = (seconds) => `${seconds}.${randomInt(1e9)}`;

forEachUser((user) => {
  const withPython = test.skipIf(!existsSync(PYTHON));

  /** The probe is given how long to hold what it took. */
  async function expectHeld(limit, settings, probe) {
    expect((await user.run(probe(5), { settings })).ending).toEqual({ kind: 'limit', limit });
    expect(await user.run(probe(0.1))).toMatchObject({ ending: DONE });
  }

  test('a loop that ignores signals ends at the time limit, and what it printed is kept', async () => {
    const loop = (seconds) => [
      'node',
      '-e',
      `process.on('SIGTERM', () => {}); console.log('began'); const end = Date.now() + ${seconds * 1000}; while (Date.now() < end);`,
    ];
    await expectHeld('time', { evalTimeout: 0.2 }, loop);
    expect((await user.run('echo began; sleep 5', { settings: { evalTimeout: 0.5 } })).stdout).toBe('began\n');
  });

  test('no child outlives the command, whether it ends or is too slow', async () => {
    const mark = unique(8);
    const leave = `(setsid sleep ${mark} >/dev/null 2>&1 &); sleep 0.1`;
    expect((await user.run(leave)).ending).toEqual(DONE);
    expect((await user.run(`${leave}; sleep 5`, { settings: { evalTimeout: 0.2 } })).ending.limit).toBe('time');
    expect(processesWith(mark)).toEqual([]);

    await user.bare(leave);
    await until(() => processesWith(mark).length === 1);
    process.kill(Number(processesWith(mark)[0]), 'SIGKILL');
  });

  test('the tree dies when the worker is killed', async () => {
    // Left alone, it would leave a second sleeper behind the first.
    const [first, second] = [unique(4), unique(1)];
    const worker = user.startWorker();
    void worker.ask(`setsid sh -c 'sleep ${first}; sleep ${second}' & wait`);
    await until(() => processesWith(first).length > 0);
    worker.child.kill('SIGKILL');
    await until(() => processesWith(first).length === 0);
    await user.bare('sleep 0.2');
    expect(processesWith(second)).toEqual([]);
  });

  test('the limits hold while the worker is suspended', async () => {
    const mark = unique(5);
    const worker = user.startWorker();
    const outcome = worker.ask(`sleep ${mark}; echo finished`, { settings: { evalTimeout: 1 } });
    await until(() => processesWith(mark).length > 0);
    process.kill(-worker.child.pid, 'SIGSTOP');
    await until(() => processesWith(mark).length === 0);
    process.kill(-worker.child.pid, 'SIGCONT');
    expect(await outcome).toMatchObject({ ending: { limit: 'time' }, stdout: '' });
    worker.child.stdin.end();
    await worker.exited;
  });

  test('time in which the guard was suspended is no timeout', async () => {
    const mark = unique(30);
    const worker = user.startWorker();
    const outcome = worker.ask(`sleep ${mark}; echo finished`, { settings: { evalTimeout: 3 } });
    await until(() => processesWith(mark).length > 0);
    const sleeper = Number(processesWith(mark)[0]);
    let guard = sleeper;
    while (!readFileSync(`/proc/${guard}/cmdline`, 'utf8').includes('guard-process')) {
      guard = Number(/PPid:\s*(\d+)/.exec(readFileSync(`/proc/${guard}/status`, 'utf8'))[1]);
    }
    process.kill(guard, 'SIGSTOP');
    await setTimeout(3500);
    process.kill(guard, 'SIGCONT');
    await setTimeout(200);
    process.kill(sleeper, 'SIGKILL');
    expect(await outcome).toMatchObject({ ending: DONE, stdout: 'finished\n', wasSuspended: true });
    worker.child.stdin.end();
    await worker.exited;
  });

  test('a flood of output is cut at the limit, on either stream', async () => {
    for (const to of ['', '>&2']) {
      const flood = `yes | head -c 3000000 ${to}`;
      const { ending, stdout, stderr } = await user.run(flood, { settings: { maxOutput: 1 } });
      expect([ending.limit, stdout.length + stderr.length]).toEqual(['output', 2 ** 20]);
      const control = await user.run(flood);
      expect([control.ending, control.stdout.length + control.stderr.length]).toEqual([DONE, 3e6]);
    }
  });

  withPython.each([
    ['in one process', (hold) => `a = b'x' * 80 * MB; time.sleep(${hold})`],
    ['spread over children', (hold) => `os.fork() or os.fork() or os.fork(); a = b'x' * 17 * MB; time.sleep(${hold})`],
    [
      'shared, and filled by a child that has gone',
      (hold) =>
        `a = mmap.mmap(-1, 80 * MB)\nif os.fork(): os.wait(); time.sleep(${hold})\nelse:\n  for _ in range(80): a.write(b'x' * MB)`,
    ],
    [
      'in files',
      (hold) =>
        `for at in ['a', '/tmp/a', '/dev/shm/a']: open(at, 'wb').write(b'x' * 16 * MB)\na = b'x' * 25 * MB; time.sleep(${hold})`,
    ],
    [
      'after the main thread has ended',
      (hold) =>
        `import ctypes\ndef work(): time.sleep(0.05); a = b'x' * 80 * MB; time.sleep(${hold}); os._exit(0)\n` +
        'threading.Thread(target=work).start(); ctypes.CDLL(None).pthread_exit(0)',
    ],
  ])('memory is limited %s', (_, source) => expectHeld('memory', { maxMemory: 64 }, (hold) => python(source(hold))));

  withPython('neither reserved address space nor pages that forks share count against memory', async () => {
    const settings = { maxMemory: 100 };
    const forks = python(
      `import subprocess\na = b'x' * 60 * MB\nfor _ in range(60): subprocess.run('true')\nos.fork(); os.fork(); time.sleep(0.15)`,
    );
    const reserving = 'new WebAssembly.Memory({ initial: 1 }); setTimeout(() => {}, 100)';
    expect(await user.run(forks, { settings })).toMatchObject({ ending: DONE });
    expect(await user.run(['node', '-e', reserving], { settings })).toMatchObject({ ending: DONE });
  });

  test('processes are limited, even if the command ends at once', async () => {
    const many = 'for n in $(seq 100); do sleep 3 & echo; done';
    const { ending, stdout } = await user.run(many, { settings: { maxProcesses: 10 } });
    expect(ending).toEqual({ kind: 'limit', limit: 'processes' });
    expect(stdout.length).toBeLessThan(30);
    expect(await user.run(many)).toMatchObject({ ending: DONE, stdout: '\n'.repeat(100) });
  });

  withPython('threads count as processes', () =>
    expectHeld('processes', { maxProcesses: 10 }, (hold) =>
      python(`for _ in range(20): threading.Thread(target=time.sleep, args=[${hold}]).start()`),
    ),
  );

  test("files are limited in all folders together, and the task's own are free", async () => {
    const settings = { maxScratch: 4 };
    await expectHeld('scratch', settings, () => 'for at in . /tmp /dev/shm; do head -c 2M /dev/zero >$at/a; done');
    await expectHeld('scratch', settings, () => 'head -c 40M /dev/zero >a');
    const task = user.folder({ data: Buffer.alloc(6e6) });
    expect((await user.run('head -c 3M data >a', { task, settings })).ending).toEqual(DONE);
  });
});
