// The processes that we started, and all that they started in turn. No other process is ever signalled. Linux only.
import { Child, type ChildOptions } from '../../lib/process/child.js';
import { commandOf, processTrees, signalAll, type ProcessInfo } from './processes.js';

/** A process that leaves its session and loses its parent is ours only if a look has seen it before. */
const LOOK_MS = 2000;

export class Family {
  private known = new Map<number, string>();
  /** An orphan is known by its session, which no stranger can join. */
  private sessions = new Set<number>();
  /** A look can miss both a parent that ends and the child that it has just started, so a session is kept for one more. */
  private fading = new Set<number>();
  private readonly timer = setInterval(() => this.living(), LOOK_MS).unref();
  private readonly killAll = (): void => void signalAll(this.living());

  constructor() {
    process.on('exit', this.killAll);
  }

  /** In a session of its own, as from a terminal. */
  start(program: string, args: string[], options: ChildOptions): Child {
    const child = new Child(program, args, { ...options, detached: true });
    if (child.pid) this.sessions.add(child.pid);
    return child;
  }

  living(): ProcessInfo[] {
    const sessions = new Set([...this.sessions, ...this.fading]);
    const ours = processTrees(({ pid, born, session }) => this.known.get(pid) === born || sessions.has(session));
    this.known = new Map(ours.map(({ pid, born }) => [pid, born]));
    this.fading = this.sessions;
    this.sessions = new Set(ours.map(({ session }) => session));
    return ours;
  }

  /** The members whose command line matches. */
  running(pattern: RegExp): ProcessInfo[] {
    return this.living().filter((member) => pattern.test(commandOf(member)));
  }

  close(): void {
    clearInterval(this.timer);
    process.off('exit', this.killAll);
    this.killAll();
  }
}
