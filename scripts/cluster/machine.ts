// Machines made of Linux namespaces. Each has its own network, and sees its own folder where the others see theirs.
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Child, runProgram } from '../../lib/process/child.js';
import { Command } from '../support/command.js';
import { until } from '../support/waiting.js';

/** The address of the servers, on the bridge that joins the machines. */
export const SERVERS = '10.77.0.1';

const ip = (line: string): Promise<string> => runProgram('ip', line.split(' '));

export async function createNetwork(): Promise<void> {
  const input = `link set lo up\nlink add lan type bridge\naddr add ${SERVERS}/24 dev lan\nlink set lan up\n`;
  await runProgram('ip', ['-batch', '-'], { input });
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
    const holder = new Child('unshare', ['--net', '--mount', 'sh', '-c', script, folder, root]);
    await once(holder.pipe(1), 'data');
    await ip(`link add name ${name} master lan up type veth peer name eth0 netns ${holder.pid}`);
    const input = `link set lo up\nlink set eth0 up\naddr add 10.77.0.${2 + Machine.count++}/24 dev eth0\n`;
    await runProgram('nsenter', ['--target', `${holder.pid}`, '--net', 'ip', '-batch', '-'], { input });
    return new Machine(name, folder, root, holder.pid!, { ...env, HOME: root, TMPDIR: root });
  }

  /** Starts Skerry with these words, in a process group of its own. */
  start(line: string): Command {
    const through = ['nsenter', '--target', `${this.pid}`, '--net', '--mount', 'env', '--chdir', this.root];
    return new Command(line.split(' '), { through, env: this.env, detached: true });
  }

  async run<Result>(line: string): Promise<Result> {
    const { output, ended } = this.start(line);
    await ended;
    return JSON.parse(output.stdout || JSON.stringify({ error: output.stderr }));
  }

  /** Returns once the worker is taking work. */
  async startWorker(flags: string): Promise<Command> {
    const command = this.start(`worker ${flags}`);
    await until(() => command.output.stdout || command.hasEnded);
    if (!command.hasBegun) throw new Error(`${this.name}: ${command.output.stderr}`);
    return command;
  }

  /** Sent and received, with all headers. */
  async bytes(): Promise<number> {
    const [{ stats64 }] = JSON.parse(await ip(`-json -statistics link show ${this.name}`));
    return stats64.rx.bytes + stats64.tx.bytes;
  }
}
