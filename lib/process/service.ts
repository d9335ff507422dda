// Calls to an object that lives in a child process. Work that blocks its thread, as ONNX Runtime does, goes there,
// so that heartbeats keep flowing and the work can be ended at any moment.
import { fork, type ChildProcess } from 'node:child_process';
import pLimit, { type LimitFunction } from 'p-limit';
import { compiledFile } from './compiled.js';
import { InputError, messageOf, NativeError, PermanentError, UnreachableError } from '../errors.js';
import { endWithParent } from './watchdog.js';

type Methods<T> = { [Name in keyof T]: (...args: never[]) => Promise<unknown> };
interface Call {
  id: number;
  method: string;
  args: unknown[];
}
interface Answer {
  id: number;
  value?: unknown;
  error?: { name: string; message: string; stack?: string };
}

export class Service<T extends Methods<T>> {
  private child?: ChildProcess;
  private isClosed = false;
  private calls = 0;
  private readonly waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();

  /**
   * `script` is a file in the build that calls `serve`. It starts on the first call, and again after a crash.
   * One in the `background` is not suspended with us by Ctrl-Z, and while idle does not keep us from ending.
   */
  constructor(
    private readonly script: string,
    private readonly options: { args?: string[]; background?: boolean } = {},
  ) {}

  call<Name extends keyof T & string>(method: Name, ...args: Parameters<T[Name]>): ReturnType<T[Name]> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new Error('The worker is shutting down.');
      const id = this.calls++;
      this.waiting.set(id, { resolve, reject });
      // A send fails only if the child has gone, which 'exit' reports.
      (this.child ??= this.start()).send({ id, method, args } satisfies Call, () => undefined);
      this.holdWhileBusy();
    }) as ReturnType<T[Name]>;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    const { child } = this;
    if (!child) return;
    // Asked first, so that it can end its own children.
    const timer = setTimeout(() => child.kill('SIGKILL'), 2000);
    const ended = new Promise((resolve) => child.once('exit', resolve));
    if (child.connected) child.disconnect();
    await ended;
    clearTimeout(timer);
  }

  private holdWhileBusy(): void {
    if (!this.options.background) return;
    for (const handle of [this.child, this.child?.channel]) handle?.[this.waiting.size > 0 ? 'ref' : 'unref']();
  }

  private start(): ChildProcess {
    // Its standard output goes to our standard error, since ours may be promised to --json.
    const child = fork(compiledFile(this.script), this.options.args, {
      detached: this.options.background,
      // We may be gone before it has started, and can ask who its parent is.
      env: { ...process.env, SKERRY_PARENT: `${process.pid}` },
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    let nativeError: Error | undefined;
    child.on('message', ({ id, value, error }: Answer) => {
      // A retry gets a new process. The calls that wait for this one fail with it.
      if (error?.name === NativeError.name) {
        nativeError = revived(error);
        return void child.kill('SIGKILL');
      }
      if (error) this.waiting.get(id)?.reject(revived(error));
      else this.waiting.get(id)?.resolve(value);
      this.waiting.delete(id);
      this.holdWhileBusy();
    });
    const fail = (error: Error): void => {
      this.child = undefined;
      for (const { reject } of this.waiting.values()) reject(error);
      this.waiting.clear();
    };
    child.on('error', fail).on('exit', (code, signal) => {
      const hint = signal === 'SIGKILL' ? ', perhaps for want of memory' : '';
      fail(nativeError ?? new Error(`The process that does the work ended with ${signal ?? `status ${code}`}${hint}.`));
    });
    return child;
  }
}

/** Several such processes, each of which takes one call at a time. */
export class ServicePool<T extends Methods<T>> {
  private readonly idle: Service<T>[];
  private readonly limit: LimitFunction;

  constructor(private readonly all: Service<T>[]) {
    this.idle = [...all];
    this.limit = pLimit(all.length);
  }

  call<Name extends keyof T & string>(method: Name, ...args: Parameters<T[Name]>): ReturnType<T[Name]> {
    return this.limit(() => {
      const service = this.idle.pop()!;
      return service.call(method, ...args).finally(() => this.idle.push(service));
    }) as ReturnType<T[Name]>;
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((service) => service.close()));
  }
}

/** Answers the parent's calls, and ends when the parent does. */
export function serve<T extends Methods<T>>(methods: T): void {
  endWithParent(Number(process.env.SKERRY_PARENT ?? process.ppid));
  // Ctrl-C reaches the whole process group, and is the parent's to handle.
  process.on('SIGINT', () => undefined).on('disconnect', () => process.exit());
  process.on('message', async ({ id, method, args }: Call) => {
    let answer: Answer;
    try {
      answer = { id, value: await methods[method as keyof T](...(args as never[])) };
    } catch (error) {
      const { name = 'Error', stack } = error as Partial<Error>;
      answer = { id, error: { name, message: messageOf(error), stack } };
    }
    process.send!(answer, () => undefined);
  });
}

function revived({ name, message, stack }: NonNullable<Answer['error']>): Error {
  const Kind = [InputError, PermanentError, UnreachableError].find((kind) => kind.name === name) ?? Error;
  return Object.assign(new Kind(message), { stack });
}
