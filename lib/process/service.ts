// Calls to an object that lives in a child process. Work that blocks its thread, as ONNX Runtime does, goes there,
// so that heartbeats keep flowing and the work can be ended at any moment.
import { Child, describeExit } from './child.js';
import { InputError, messageOf, NativeError, PermanentError, UnreachableError } from '../errors.js';
import { lenderOf, type Lender } from '../promises.js';
import { endWithParent } from './watchdog.js';

/** The time that a service gets to end its own children before it is killed. */
const GRACE_MS = 2000;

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
  private child?: Child;
  private isClosed = false;
  private calls = 0;
  private readonly waiting = new Map<number, { resolve(value: unknown): void; reject(error: Error): void }>();

  /**
   * `script` is a file in the build that calls `serve`. It starts on the first call, and again after a crash.
   * A `background` service keeps running when Ctrl-Z suspends us, and does not keep us alive while it is idle.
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
      (this.child ??= this.start()).send({ id, method, args } satisfies Call);
      this.holdWhileBusy();
    }) as ReturnType<T[Name]>;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.child?.stop(GRACE_MS);
  }

  private holdWhileBusy(): void {
    if (this.options.background) this.child?.keepAlive(this.waiting.size > 0);
  }

  private start(): Child {
    const child = Child.script(this.script, this.options.args, {
      detached: this.options.background,
      // It cannot ask the system for its parent, since we may die before it has started.
      env: { ...process.env, SKERRY_PARENT: `${process.pid}` },
      // Its standard output goes to our standard error, since ours may be promised to --json.
      stdio: ['ignore', 2, 2, 'ipc'],
    });
    let nativeError: Error | undefined;
    child.onMessage(({ id, value, error }: Answer) => {
      // Native code may have left the process unsound. So all its calls fail, and a retry gets a new one.
      if (error?.name === NativeError.name) {
        nativeError = revived(error);
        return child.kill();
      }
      if (error) this.waiting.get(id)?.reject(revived(error));
      else this.waiting.get(id)?.resolve(value);
      this.waiting.delete(id);
      this.holdWhileBusy();
    });
    void child.exited.then((exit) => {
      const hint = exit.signal === 'SIGKILL' ? ', perhaps for want of memory' : '';
      const ended = new Error(`The process that does the work ended with ${describeExit(exit)}${hint}.`);
      this.child = undefined;
      for (const { reject } of this.waiting.values()) reject(nativeError ?? exit.error ?? ended);
      this.waiting.clear();
    });
    return child;
  }
}

/** Several such processes, each of which takes one call at a time. */
export class ServicePool<T extends Methods<T>> {
  private readonly withService: Lender<Service<T>>;

  constructor(private readonly all: Service<T>[]) {
    this.withService = lenderOf(all);
  }

  call<Name extends keyof T & string>(method: Name, ...args: Parameters<T[Name]>): ReturnType<T[Name]> {
    return this.withService((service) => service.call(method, ...args)) as ReturnType<T[Name]>;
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
