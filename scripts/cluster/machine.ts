// Machines made of Linux namespaces. Each has its own network, and sees its own folder where the others see theirs.
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { compiledFile } from '../../lib/process/compiled.js';

/** The address of the servers, on the bridge that joins the machines. */
export const SERVERS = '10.77.0.1';

export interface Command {
  child: ChildProcess;
  output: { stdout: string; stderr: string };
  ended: Promise<unknown>;
}

const ip = (line: string): string => execFileSync('ip', line.split(' '), { encoding: 'utf8' });

export function createNetwork(): void {
  for (const line of [
    'link set lo up',
    'link add lan type bridge',
    `addr add ${SERVERS}/24 dev lan`,
    'link set lan up',
  ])
    ip(line);
}

export async function until(condition: () => unknown): Promise<void> {
  while (!(await condition())) await sleep(250);
}

export class Machine {
  private static count = 0;

  private constructor(
    readonly name: string,
    /** Its folder as seen from outside. The machine itself has it at `root`. */
    readonly folder: string,
    private readonly root: string,
    private readonly pid: number,
    readonly env: NodeJS.ProcessEnv,
  ) {}

  static async create(root: string, name: string, env: NodeJS.ProcessEnv): Promise<Machine> {
    const folder = join(root, name);
    mkdirSync(folder);
    const script = 'mount --bind "$0" "$1" && echo && exec sleep infinity';
    const holder = spawn('unshare', ['--net', '--mount', 'sh', '-c', script, folder, root]);
    await once(holder.stdout, 'data');
    ip(`link add name ${name} master lan up type veth peer name eth0 netns ${holder.pid}`);
    const input = `link set lo up\nlink set eth0 up\naddr add 10.77.0.${2 + Machine.count++}/24 dev eth0\n`;
    execFileSync('nsenter', ['--target', `${holder.pid}`, '--net', 'ip', '-batch', '-'], { input });
    return new Machine(name, folder, root, holder.pid!, { ...env, HOME: root, TMPDIR: root });
  }

  /** Starts Skerry with these words, in a process group of its own. */
  start(line: string): Command {
    const enter = ['--target', `${this.pid}`, '--net', '--mount', 'env', '--chdir', this.root];
    const args = [...enter, process.execPath, compiledFile('cli/main.js'), ...line.split(' '), '--json'];
    const child = spawn('nsenter', args, { env: this.env, detached: true });
    const output = { stdout: '', stderr: '' };
    child.stdout.on('data', (text) => (output.stdout += text));
    child.stderr.on('data', (text) => (output.stderr += text));
    return { child, output, ended: once(child, 'close') };
  }

  async run<Result>(line: string): Promise<Result> {
    const { output, ended } = this.start(line);
    await ended;
    return JSON.parse(output.stdout || JSON.stringify({ error: output.stderr }));
  }

  /** Returns once the worker is taking work. */
  async startWorker(flags: string): Promise<Command> {
    const command = this.start(`worker ${flags}`);
    await until(() => command.output.stdout || command.child.exitCode !== null);
    if (!command.output.stdout.includes('"serves"')) throw new Error(`${this.name}: ${command.output.stderr}`);
    return command;
  }

  /** Sent and received, with all headers. */
  get bytes(): number {
    const [{ stats64 }] = JSON.parse(ip(`-json -statistics link show ${this.name}`));
    return stats64.rx.bytes + stats64.tx.bytes;
  }
}
