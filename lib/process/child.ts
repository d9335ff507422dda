// The one way to start, watch, talk to and end a child process. service.ts builds calls to a child's methods on it.
import { spawn, spawnSync, type ChildProcess, type Serializable, type SpawnOptions } from 'node:child_process';
import type { Socket } from 'node:net';
import { compiledFile } from './compiled.js';

const IS_WINDOWS = process.platform === 'win32';

/** A `detached` child leads a process group of its own, which the terminal's Ctrl-C and Ctrl-Z do not reach. */
export interface ChildOptions extends Pick<SpawnOptions, 'cwd' | 'env' | 'stdio' | 'shell' | 'detached'> {
  /** Detaches the child, and ends its whole group when it ends, is killed or loses us, even to `kill -9`. */
  guarded?: boolean;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Why the program could not be started. */
  error?: Error;
}

export interface Output {
  stdout: string;
  stderr: string;
}

export function describeExit({ code, signal, error }: Exit): string {
  return error?.message ?? signal ?? `status ${code}`;
}

/** Every failure, even to start, is reported as an exit. So no promise here rejects, and a broken pipe throws nothing. */
export class Child {
  /** Undefined while it runs. */
  exit?: Exit;
  readonly exited: Promise<Exit>;
  /** Resolves when its pipes have closed too, so that all its output has come. Its own children may hold them open. */
  readonly closed: Promise<Exit>;
  private readonly process: ChildProcess;
  private killGroup?: (signal: NodeJS.Signals) => void;

  constructor(program: string, args: string[] = [], { guarded, ...options }: ChildOptions = {}) {
    // Windows ends a child with its parent, unless the child is detached.
    const detached = guarded ? !IS_WINDOWS : options.detached;
    const child = spawn(program, args, { ...options, detached, serialization: 'advanced', windowsHide: true });
    this.process = child;
    for (const pipe of this.pipes) pipe.on('error', () => undefined);
    this.exited = new Promise((resolve) => {
      child.on('exit', (code, signal) => resolve((this.exit = { code, signal })));
      child.on('error', (error) => child.pid ?? resolve((this.exit = { code: null, signal: null, error })));
    });
    this.closed = new Promise((resolve) => child.on('close', () => resolve(this.exited)));
    if (guarded && child.pid) this.guardUntilClosed(child.pid);
  }

  /** Starts a script of the build, with none of our own Node flags, such as --inspect. */
  static script(path: string, args: string[] = [], options?: ChildOptions): Child {
    return new Child(process.execPath, [compiledFile(path), ...args], options);
  }

  /** Undefined if it could not be started. */
  get pid(): number | undefined {
    return this.process.pid;
  }

  /** Our end of a descriptor that `stdio` made a pipe, as 0, 1 and 2 are by default. */
  pipe(descriptor: number): Socket {
    return this.process.stdio[descriptor] as Socket;
  }

  /** Gives an object that fills with what the child prints, up to the last `characters` of each stream. */
  record(characters = Infinity): Output {
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      this.process[name]?.setEncoding('utf8').on('data', (text: string) => {
        output[name] += text;
        if (output[name].length > characters) output[name] = output[name].slice(-characters);
      });
    }
    return output;
  }

  /** Messages need 'ipc' in `stdio`. One to a child that has gone is dropped. */
  send(message: Serializable): void {
    this.process.send(message, () => undefined);
  }

  onMessage<Message>(listener: (message: Message) => void): void {
    this.process.on('message', listener);
  }

  /** Waits until the child calls `announceReady`, or ends first, in which case it gives the exit. */
  ready(): Promise<Exit | undefined> {
    return Promise.race([this.closed, new Promise<undefined>((resolve) => this.onMessage(() => resolve(undefined)))]);
  }

  /** Sets whether the child keeps this process from ending, as it does at first. */
  keepAlive(isKept: boolean): void {
    for (const handle of [this.process, this.process.channel, ...this.pipes]) handle?.[isKept ? 'ref' : 'unref']();
  }

  /** Lets a detached child go on without us. */
  release(): void {
    this.disconnect();
    for (const pipe of this.pipes) pipe.destroy();
    this.process.unref();
  }

  /** Asks the child to end by closing its channel for messages, and kills it if it takes longer than this. */
  async stop(graceMilliseconds: number): Promise<void> {
    const timer = setTimeout(() => this.kill(), graceMilliseconds);
    this.disconnect();
    await this.exited;
    clearTimeout(timer);
  }

  kill(signal: NodeJS.Signals = 'SIGKILL'): void {
    if (this.killGroup) this.killGroup(signal);
    else if (this.pid) this.process.kill(signal);
  }

  private get pipes(): Socket[] {
    // Node leaves `stdio` out when the system has no descriptors left.
    return (this.process.stdio ?? []).filter(Boolean) as Socket[];
  }

  private disconnect(): void {
    if (this.process.connected) this.process.disconnect();
  }

  private guardUntilClosed(leader: number): void {
    const guard = guardGroup(leader);
    const kill = (): void => this.kill();
    this.killGroup = (signal) => signalGroup(leader, signal);
    process.on('exit', kill);
    this.process.on('close', () => {
      kill();
      // The group's number may now be given to a stranger.
      this.killGroup = undefined;
      process.off('exit', kill);
      guard?.kill();
    });
  }
}

function signalGroup(leader: number, signal: NodeJS.Signals): void {
  try {
    if (IS_WINDOWS) spawnSync('taskkill', ['/pid', `${leader}`, '/t', '/f']);
    else process.kill(-leader, signal);
  } catch {
    // The group has ended already.
  }
}

/**
 * Starts a shell that kills a process group as soon as this process has gone, which it learns when its input closes.
 * That works after `kill -9`, when no handler of ours can run. Windows has no groups, and ends children by itself.
 */
export function guardGroup(leader: number): Child | undefined {
  if (IS_WINDOWS) return undefined;
  const guard = new Child('/bin/sh', ['-c', 'read _; kill -s KILL -- "-$1"', 'skerry-guard', `${leader}`], {
    // The guard of another group must outlive a signal to ours.
    detached: leader !== process.pid,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  guard.keepAlive(false);
  return guard;
}

/** In a child: ends the parent's wait in `ready`. Resolves once the message has been sent, or the parent has gone. */
export function announceReady(): Promise<unknown> {
  return new Promise((resolve) => process.send?.('ready', resolve));
}

export interface RunOptions extends Pick<ChildOptions, 'cwd' | 'env'> {
  input?: string;
  timeoutMilliseconds?: number;
}

/** Runs a program to its end and gives its standard output. If it fails, the error holds its standard error. */
export async function runProgram(program: string, args: string[], options: RunOptions = {}): Promise<string> {
  const { cwd, env, input = '', timeoutMilliseconds } = options;
  const child = new Child(program, args, { cwd, env });
  const output = child.record();
  child.pipe(0).end(input);
  const giveUp = (): void => {
    child.kill();
    // Its own children may hold these open.
    for (const descriptor of [1, 2]) child.pipe(descriptor).destroy();
  };
  const timer = timeoutMilliseconds === undefined ? undefined : setTimeout(giveUp, timeoutMilliseconds);
  const exit = await child.closed;
  clearTimeout(timer);
  if (exit.code === 0) return output.stdout;
  throw exit.error ?? new Error(`${program} ended with ${describeExit(exit)}\n${output.stderr}`.trim());
}
