import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { awakeNow } from '../../../lib/process/clock.js';

test('a timer outlasts a suspension that an ordinary timer counts', async () => {
  const script = `
    import { awakeTimeout } from ${JSON.stringify(new URL('../../../dist/lib/process/clock.js', import.meta.url).href)};
    awakeTimeout(() => console.log('awake'), 2000);
    setTimeout(() => console.log('ordinary'), 2200);
    console.log('set');`;
  const child = spawn(process.execPath, ['--input-type=module', '--eval', script]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const lines: string[] = [];
  const output = createInterface(child.stdout).on('line', (line) => lines.push(line));
  await once(output, 'line');
  child.kill('SIGSTOP');
  await sleep(2500);
  child.kill('SIGCONT');
  await once(output, 'close');
  expect(lines).toEqual(['set', 'ordinary', 'awake']);
});

test('the clock goes on while the thread that reads it is blocked', () => {
  const began = awakeNow();
  while (awakeNow() - began < 1200);
  expect(awakeNow() - began).toBeGreaterThanOrEqual(1200);
});
