// The processes that we started, and all that they started in turn. No other process is ever signalled. Linux only.
import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export interface Member {
  pid: number;
  parent: number;
  session: number;
  /** With the pid, this tells a process from a later one that is given the same number. */
  born: string;
  cpuSeconds: number;
}

const TICKS_A_SECOND = 100;

export class Family {
  private known = new Map<number, string>();
  /** An orphan is known by its session, which no stranger can join. */
  private sessions = new Set<number>();
  /** A look can miss both a parent that ends and the child that it has just started, so a session gets a second. */
  private fading = new Set<number>();
  private readonly timer = setInterval(() => this.living(), 2000).unref();
  private readonly killAll = (): void => void this.kill(this.living());

  constructor() {
    process.on('exit', this.killAll);
  }

  /** In a session of its own, as from a terminal. */
  start(program: string, args: string[], options: SpawnOptions): ChildProcess {
    const child = spawn(program, args, { ...options, detached: true });
    if (child.pid) this.sessions.add(child.pid);
    return child;
  }

  living(): Member[] {
    const all = readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && memberOf(Number(name))) || []);
    const sessions = new Set([...this.sessions, ...this.fading]);
    const ours = new Set(all.filter((one) => this.known.get(one.pid) === one.born || sessions.has(one.session)));
    for (const { pid } of ours) for (const other of all) if (other.parent === pid) ours.add(other);
    this.known = new Map([...ours].map(({ pid, born }) => [pid, born]));
    this.fading = this.sessions;
    this.sessions = new Set([...ours].map(({ session }) => session));
    return [...ours];
  }

  /** The members whose command line matches. */
  running(pattern: RegExp): Member[] {
    return this.living().filter((member) => pattern.test(commandOf(member)));
  }

  /** Returns whether there was anything to signal. */
  kill(members: Member[], signal: NodeJS.Signals = 'SIGKILL'): boolean {
    const alive = members.filter(({ pid, born }) => memberOf(pid)?.born === born);
    for (const { pid } of alive) {
      try {
        process.kill(pid, signal);
      } catch {
        // It has just ended with another.
      }
    }
    return alive.length > 0;
  }

  close(): void {
    clearInterval(this.timer);
    process.off('exit', this.killAll);
    this.killAll();
  }
}

export function commandOf({ pid }: Member): string {
  return procFile(pid, 'cmdline').replaceAll('\0', ' ').trim();
}

export function megabytesOf({ pid }: Member): number {
  return Number(/^VmRSS:\s*(\d+)/m.exec(procFile(pid, 'status'))?.[1] ?? 0) / 1024;
}

/** Undefined for a process that has ended. */
function memberOf(pid: number): Member | undefined {
  const stat = procFile(pid, 'stat');
  // The fields after the name, which is in brackets and may hold anything. proc(5) numbers these from 3.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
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
