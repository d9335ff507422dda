import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { compiledFile } from '../../lib/process/compiled.js';
import type { Family } from './family.js';

/** One call of the built `skerry`, with --json. */
export class Command {
  readonly child: ChildProcess;
  readonly ended: Promise<unknown>;
  hasEnded = false;
  stdout = '';
  stderr = '';

  constructor(family: Family, args: string[], { cwd, env }: { cwd: string; env?: NodeJS.ProcessEnv }) {
    this.child = family.start(process.execPath, [compiledFile('cli/main.js'), ...args, '--json'], {
      cwd,
      env: { ...withoutAccounts(process.env), ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    for (const stream of ['stdout', 'stderr'] as const) {
      this.child[stream]!.setEncoding('utf8').on('data', (text) => (this[stream] += text));
    }
    // An orphan may hold standard error open, but never standard output.
    this.ended = Promise.all([once(this.child, 'exit'), once(this.child.stdout!, 'close')]).then(
      () => (this.hasEnded = true),
    );
  }

  get result(): { status?: string; reason?: string; error?: string } {
    return this.stdout.endsWith('\n') ? JSON.parse(this.stdout.trim().split('\n').at(-1)!) : {};
  }

  /** Whether it has shown a run's progress, or as a worker said that it takes work. */
  get hasBegun(): boolean {
    return /^\d+\/\d+/m.test(this.stderr) || this.stdout.includes('"serves"');
  }
}

/** So that nothing here can reach the user's own cluster, bucket or chat service. */
export function withoutAccounts(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const others = Object.entries(env).filter(([name]) => !/^(TEMPORAL|AWS|OPENAI)_|^SKERRY_API_KEY$/.test(name));
  return Object.fromEntries(others);
}
