// The machine's processes, as /proc shows them. Linux only.
import { readFileSync } from 'node:fs';
import { namesIn } from '../../lib/sandbox/paths.js';

export interface ProcessInfo {
  pid: number;
  parent: number;
  session: number;
  /** With the pid, this tells a process from a later one that is given the same number. */
  born: string;
  cpuSeconds: number;
}

/** The unit of the times in /proc, on every architecture that Node supports. */
const TICKS_A_SECOND = 100;

export function allProcesses(): ProcessInfo[] {
  return namesIn('/proc').flatMap((name) => (/^\d+$/.test(name) && infoOf(Number(name))) || []);
}

/** The processes that are chosen, and all that they have started. */
export function processTrees(isRoot: (process: ProcessInfo) => boolean): ProcessInfo[] {
  const all = allProcesses();
  const found = new Set(all.filter(isRoot));
  for (const { pid } of found) for (const other of all) if (other.parent === pid) found.add(other);
  return [...found];
}

/** Gives how many of them were still there to be signalled. */
export function signalAll(processes: ProcessInfo[], signal: NodeJS.Signals = 'SIGKILL'): number {
  const alive = processes.filter(({ pid, born }) => infoOf(pid)?.born === born);
  for (const { pid } of alive) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has just ended with another.
    }
  }
  return alive.length;
}

export function commandOf({ pid }: ProcessInfo): string {
  return procFile(pid, 'cmdline').replaceAll('\0', ' ').trim();
}

export function residentBytes({ pid }: ProcessInfo): number {
  return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(procFile(pid, 'status'))?.[1] ?? 0);
}

/** Whether any of its threads is running or ready to run. */
export function isBusy({ pid }: ProcessInfo): boolean {
  return namesIn(`/proc/${pid}/task`).some((thread) => procFile(pid, `task/${thread}/stat`).includes(') R '));
}

/** The processor time of all processes that this one started and saw end, with those that they saw end. */
export function reapedSeconds(): number {
  const fields = fieldsOf(procFile(process.pid, 'stat'));
  return (Number(fields[13]) + Number(fields[14])) / TICKS_A_SECOND;
}

/** The fields after the name, which is in brackets and may hold anything. proc(5) numbers these from 3. */
const fieldsOf = (stat: string): string[] => stat.slice(stat.lastIndexOf(')') + 2).split(' ');

/** Undefined for a process that has ended. */
function infoOf(pid: number): ProcessInfo | undefined {
  const stat = procFile(pid, 'stat');
  const fields = fieldsOf(stat);
  if (!stat || fields[0] === 'Z') return undefined;
  const cpuSeconds = (Number(fields[11]) + Number(fields[12])) / TICKS_A_SECOND;
  return { pid, parent: Number(fields[1]), session: Number(fields[3]), born: fields[19], cpuSeconds };
}

function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}
