// Runs a whole command, and watches the memory of every process that it starts. It needs `ps`.
import { execFile } from 'node:child_process';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { compiledFile } from '../../lib/compiled.js';
import { sum } from '../../lib/statistics.js';

const run = promisify(execFile);

export interface Usage {
  seconds: number;
  /** The peak sum of the resident sets, the server's included. */
  megabytes: number;
}

async function megabytesUnder(root: number): Promise<number> {
  const { stdout } = await run('ps', ['-A', '-o', 'pid=,ppid=,rss=']);
  const processes = stdout.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const total = ([id, , kilobytes]: number[]): number =>
    kilobytes + sum(processes.filter(([, parent]) => parent === id).map(total));
  return sum(processes.filter(([id]) => id === root).map(total)) / 1024;
}

export async function usageOf(...args: string[]): Promise<Usage> {
  const began = performance.now();
  const command = run(process.execPath, [compiledFile('cli/main.js'), ...args], { maxBuffer: Infinity });
  const ended = command.then(() => (performance.now() - began) / 1000);
  for (let megabytes = 0; ;) {
    const seconds = await Promise.race([ended, setTimeout(500)]);
    if (seconds) return { seconds, megabytes: Math.round(megabytes) };
    megabytes = Math.max(megabytes, await megabytesUnder(command.child.pid!));
  }
}
