import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';

/** An import specifier for a compiled module, for code that runs in another process. */
export const built = (path) => JSON.stringify(new URL(`../../dist/${path}`, import.meta.url).href);

/** Runs a module in a process group of its own, as a terminal would, until the test ends at the latest. */
export function startScript(source) {
  const child = spawn(process.execPath, ['--input-type=module', '--eval', source], {
    detached: true,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const kill = (signal = 'SIGKILL') => (child.kill(signal), exited);
  onTestFinished(() => kill());
  return { child, exited, kill, nextLine: async () => (await lines.next()).value };
}
