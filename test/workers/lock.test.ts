import { cp, readFile, writeFile } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isLocked, tryLock } from '../../workers/lock.js';
import { scratchFolder } from '../lib/mock-hub.js';
import { built, startScript } from '../support/processes.js';

const withLocks = (code) => startScript(`import { tryLock } from ${built('workers/lock.js')}; ${code}`);

test('a lock is held while its holder is busy, and free the moment that it is killed', async () => {
  const home = await scratchFolder();
  const holder = withLocks(`
    await tryLock(${JSON.stringify(home)}, 'runs/a');
    process.stdout.write('held\\n', () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0));`);
  await holder.nextLine();
  expect(await isLocked(home, 'runs/a')).toBe(true);
  expect(await isLocked(home, 'runs/b')).toBe(false);
  expect(await tryLock(home, 'runs/a')).toBeUndefined();

  await holder.kill();
  expect(await isLocked(home, 'runs/a')).toBe(false);
  await (await tryLock(home, 'runs/a')).release();
  expect(await isLocked(home, 'runs/a')).toBe(false);
});

test('of many who ask at once, exactly one wins', async () => {
  const home = await scratchFolder();
  const locks = (await Promise.all(Array.from({ length: 12 }, () => tryLock(home, 'run')))).filter(Boolean);
  expect(locks).toHaveLength(1);
  await locks[0].release();
});

test('processes that count under the lock lose no step', async () => {
  const home = await scratchFolder();
  const counter = join(home, 'count');
  await writeFile(counter, '0');
  const code = `
    import { readFile, writeFile } from 'node:fs/promises';
    const [home, counter] = ${JSON.stringify([home, counter])};
    for (let steps = 0; steps < 25; ) {
      const lock = await tryLock(home, 'count');
      if (!lock) continue;
      await writeFile(counter, String(Number(await readFile(counter, 'utf8')) + 1));
      await lock.release();
      steps++;
    }`;
  await Promise.all([1, 2, 3, 4].map(() => withLocks(code).exited));
  expect(await readFile(counter, 'utf8')).toBe('100');
});

test('a copy of a home is not locked by the holders of the original', async () => {
  const [home, copy] = [await scratchFolder(), await scratchFolder()];
  const lock = await tryLock(home, 'run');
  await cp(home, copy, { recursive: true });
  expect(await isLocked(copy, 'run')).toBe(false);
  await lock.release();
});

test('looking at a lock creates nothing', async () => {
  const home = join(await scratchFolder(), 'home');
  expect(await isLocked(home, 'run')).toBe(false);
  expect(existsSync(home)).toBe(false);
});
