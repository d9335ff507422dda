import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { compiledFile } from '../../lib/process/compiled.js';

/** Starts the built command in a process group of its own, as a terminal would. */
export function start(args, env = {}) {
  const child = spawn(process.execPath, [compiledFile('cli/main.js'), ...args.map(String)], {
    detached: true,
    env: { ...process.env, ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (output[stream] += text));
  const ended = once(child, 'close').then(([code]) => ({
    code,
    ...output,
    json: args.includes('--json') && output.stdout ? JSON.parse(output.stdout) : undefined,
  }));
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, output, ended };
}

export const skerry = (...args) => start(args).ended;

export async function until(condition) {
  while (!(await condition())) await sleep(20);
}

/** A task that even a tiny random model can learn. */
export const easyTask = (count = 30) =>
  Array.from({ length: count }, (_, item) => ({ prompt: `item ${item}?`, answer: 'k' }));
