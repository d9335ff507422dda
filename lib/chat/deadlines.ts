// A server may queue our calls, as Ollama does by default, and does not say when it begins one.
import { awakeTimeout } from '../process/clock.js';

/** Timeouts that count neither a suspension nor the wait for other calls of ours. */
export class Deadlines {
  private readonly restarts = new Set<() => void>();

  /** `concurrency` bounds how many calls can be ahead of one, and so how often its time starts anew. */
  constructor(
    private readonly seconds: number,
    private readonly concurrency: number,
  ) {}

  /** Runs a call, with a signal that ends it when its time is up. */
  async keep<T>(call: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const late = new AbortController();
    const start = (): (() => void) => awakeTimeout(() => late.abort(), 1000 * this.seconds);
    let [cancel, mayBeAhead] = [start(), this.concurrency - 1];
    const restart = (): void => {
      if (mayBeAhead-- <= 0) return;
      cancel();
      cancel = start();
    };
    this.restarts.add(restart);
    try {
      return await call(late.signal);
    } finally {
      this.restarts.delete(restart);
      cancel();
    }
  }

  /** The server has finished a reply, so any other call may only now have begun. */
  advance(): void {
    for (const restart of this.restarts) restart();
  }
}
