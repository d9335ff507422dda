import { once } from 'node:events';
import { Child, type ChildOptions, type Exit, type Output } from '../../lib/process/child.js';
import { compiledFile } from '../../lib/process/compiled.js';
import type { Family } from './family.js';

export interface CommandOptions extends Pick<ChildOptions, 'cwd' | 'env' | 'detached'> {
  /** The family that the command joins. */
  family?: Family;
  /** The words of a program that starts the command, such as nsenter. */
  through?: string[];
  /** The command's script, if it is another release's. */
  main?: string;
}

/** The program and the arguments of one call of the built `skerry`. Scripts always read its answer as JSON. */
export function commandLine(args: string[], main: string = compiledFile('cli/main.js')): string[] {
  return [process.execPath, main, ...args, '--json'];
}

/** One call of the built `skerry`. */
export class Command {
  readonly child: Child;
  readonly output: Output;
  readonly ended: Promise<Exit>;
  hasEnded = false;

  constructor(args: string[], { family, through = [], main, ...options }: CommandOptions = {}) {
    const [program, ...words] = [...through, ...commandLine(args, main)];
    this.child = family?.start(program, words, options) ?? new Child(program, words, options);
    this.output = this.child.record();
    this.child.pipe(0).end();
    // An orphan may hold standard error open, but never standard output.
    this.ended = once(this.child.pipe(1), 'close')
      .then(() => this.child.exited)
      .finally(() => (this.hasEnded = true));
  }

  get result(): { status?: string; reason?: string; error?: string } {
    const { stdout } = this.output;
    return stdout.endsWith('\n') ? JSON.parse(stdout.trim().split('\n').at(-1)!) : {};
  }

  /** Whether it has shown a run's progress, or as a worker said that it takes work. */
  get hasBegun(): boolean {
    return /^\d+\/\d+/m.test(this.output.stderr) || this.output.stdout.includes('"serves"');
  }
}

/** Our environment without the user's own cluster, bucket and chat service, which no script may reach. */
export function withoutAccounts(): NodeJS.ProcessEnv {
  const isAccount = (name: string): boolean => /^(TEMPORAL|AWS|OPENAI)_|^SKERRY_API_KEY$/.test(name);
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !isAccount(name)));
}
