// The way to python/post_training, which runs the peers and measures every model. It is idle while Skerry runs.
import { createInterface } from 'node:readline';
import { describeExit, Child } from '../../../lib/process/child.js';
import { pythonFailure, pythonFile } from '../benchmark.js';
import { UNRELATED } from './unrelated.js';

const SCRIPT = 'post_training/main.py';
/** Enough of its standard error to hold the last line of a traceback. */
const KEPT_CHARACTERS = 4000;

export interface Setting {
  model: string;
  /** A folder that writeTaskFolder wrote. */
  task: string;
  maxTokens: number;
}

export type Method =
  | { method: 'few-shot' }
  | { method: 'exported'; checkpoint: string }
  | { method: 'lora' | 'grpo'; seconds: number; seed: number; hasPath: boolean };

export interface Measured {
  /** Of greedy replies to the test set. */
  score: number;
  /** The mean KL divergence from the base for each token of the base's replies to unrelated prompts, in nats. */
  kl?: number;
  /** The share of those replies that changed. */
  changed?: number;
  seconds?: number;
  steps?: number;
  /** The same figures at some steps on the way. */
  path?: Measured[];
}

export class Peers {
  private readonly child: Child;
  private readonly lines: AsyncIterator<string>;
  private readonly output: { stderr: string };

  private constructor(python: string) {
    // -B leaves no compiled files among the sources.
    this.child = new Child(python, ['-B', pythonFile(SCRIPT)], { guarded: true });
    this.output = this.child.record(KEPT_CHARACTERS);
    this.lines = createInterface(this.child.pipe(1))[Symbol.asyncIterator]();
  }

  /** Waits for Python's imports, so that they take nothing from a timed run. */
  static async start(python: string): Promise<Peers> {
    const peers = new Peers(python);
    await peers.nextLine();
    return peers;
  }

  async measure(setting: Setting, method: Method): Promise<Measured> {
    this.child.pipe(0).write(`${JSON.stringify({ ...setting, ...method, unrelated: UNRELATED })}\n`);
    return JSON.parse(await this.nextLine());
  }

  close(): void {
    this.child.kill();
  }

  private async nextLine(): Promise<string> {
    const line = await Promise.race([this.lines.next(), this.child.closed.then(() => undefined)]);
    if (line && !line.done) return line.value;
    const exit = await this.child.closed;
    throw pythonFailure(SCRIPT, this.output.stderr.trim() || describeExit(exit));
  }
}
