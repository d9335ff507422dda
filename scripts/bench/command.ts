// Runs a whole command, and watches every process that it starts. It needs Linux, and `ps`.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { compiledFile } from '../../lib/process/compiled.js';
import { mean, sum } from '../../lib/statistics.js';

const run = promisify(execFile);

export interface Usage {
  output: string;
  seconds: number;
  /** The peak sum of the resident sets, the server's included. */
  megabytes: number;
  /** The seconds until the first line that says what is being worked on. */
  firstProgress: number;
  /** The share of the time in which no model process was running or ready to run. */
  engineIdle: number;
}

interface Process {
  id: number;
  parent: number;
  kilobytes: number;
  command: string;
}

async function processesUnder(root: number): Promise<Process[]> {
  const { stdout } = await run('ps', ['-A', '-ww', '-o', 'pid=,ppid=,rss=,args=']);
  const all = stdout.split('\n').map((command): Process => {
    const [id, parent, kilobytes] = command.trim().split(/\s+/).map(Number);
    return { id, parent, kilobytes, command };
  });
  const tree = (top: Process): Process[] => [top, ...all.filter(({ parent }) => parent === top.id).flatMap(tree)];
  return all.filter(({ id }) => id === root).flatMap(tree);
}

function isRunning({ id }: Process): boolean {
  try {
    const threads = readdirSync(`/proc/${id}/task`);
    return threads.some((thread) => readFileSync(`/proc/${id}/task/${thread}/stat`, 'utf8').includes(') R '));
  } catch {
    return false;
  }
}

/** `main` is the command's script, which may be another release's. */
export async function usageOf(args: string[], main: string = compiledFile('cli/main.js')): Promise<Usage> {
  const began = performance.now();
  const now = (): number => (performance.now() - began) / 1000;
  const command = run(process.execPath, [main, ...args], { maxBuffer: Infinity });
  let [firstProgress, megabytes, seconds] = [Infinity, 0, 0];
  command.child.stderr!.on('data', (text: string) => {
    if (/^(Calibrating|\d+\/\d+)/m.test(text)) firstProgress = Math.min(firstProgress, now());
  });
  command.child.on('exit', () => (seconds = now()));
  command.catch(() => undefined);

  const running: number[] = [];
  while (seconds === 0) {
    const processes = await processesUnder(command.child.pid!);
    megabytes = Math.max(megabytes, Math.round(sum(processes.map(({ kilobytes }) => kilobytes)) * 1.024e-3));
    const engines = processes.filter(({ command }) => command.includes('model-process'));
    for (let look = 0; look < 10 && seconds === 0; look++) {
      running.push(engines.filter(isRunning).length);
      await sleep(50);
    }
  }
  const engineIdle = mean(running.map((count) => Number(count === 0)));
  return { output: (await command).stdout, seconds, megabytes, firstProgress, engineIdle };
}
