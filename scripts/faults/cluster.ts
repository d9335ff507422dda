// A Temporal server and two workers, each with a home and network lines of its own.
import type { ChildProcess } from 'node:child_process';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../../lib/lock.js';
import { temporalBinary } from '../../server/binary.js';
import { choosePort } from '../../server/ports.js';
import { CREDENTIALS } from './bucket.js';
import { Command, withoutAccounts } from './command.js';
import type { Family } from './family.js';
import { Proxy } from './proxy.js';

/** One machine's lines. */
export interface Lines {
  temporal: Proxy;
  bucket?: Proxy;
}

export interface ClusterPlan {
  folder: string;
  /** The flags of each worker. */
  flags: string[];
  bucketPort?: number;
}

export class Cluster {
  server!: ChildProcess;
  readonly workers: Command[] = [];

  private constructor(
    private readonly family: Family,
    private readonly plan: ClusterPlan,
    private readonly port: number,
    /** The two workers', then the command's. */
    readonly lines: Lines[],
  ) {}

  static async start(family: Family, plan: ClusterPlan): Promise<Cluster> {
    const port = await choosePort(plan.folder);
    const connected = async (): Promise<Lines> => ({
      temporal: await Proxy.to(port),
      bucket: plan.bucketPort === undefined ? undefined : await Proxy.to(plan.bucketPort),
    });
    const cluster = new Cluster(family, plan, port, await Promise.all([connected(), connected(), connected()]));
    await cluster.startServer();
    for (const index of [0, 1]) cluster.startWorker(index);
    return cluster;
  }

  async startServer(): Promise<void> {
    const args = ['server', 'start-dev', '--headless', '--ip', LOOPBACK, '--port', `${this.port}`];
    const database = ['--db-filename', 'temporal.db', '--sqlite-pragma', 'journal_mode=WAL'];
    const options = { cwd: this.plan.folder, env: withoutAccounts(process.env), stdio: 'ignore' } as const;
    this.server = this.family.start(await temporalBinary(), [...args, ...database], options);
    while (!(await listens(this.port))) {
      if (this.server.exitCode !== null) throw new Error('The Temporal server of the suite did not start.');
      await sleep(100);
    }
  }

  startWorker(index: number): void {
    const { folder: cwd, flags } = this.plan;
    const args = ['worker', '--home', `worker-${index}`, ...flags];
    this.workers[index] = new Command(this.family, args, { cwd, env: this.environment(this.lines[index]) });
  }

  environment({ temporal, bucket }: Lines = this.lines[2]): NodeJS.ProcessEnv {
    return {
      TEMPORAL_ADDRESS: temporal.address,
      // A file that does not exist, so that no profile of the user's is read.
      TEMPORAL_CONFIG_FILE: join(this.plan.folder, 'temporal.toml'),
      ...(bucket && { ...CREDENTIALS, AWS_ENDPOINT_URL: `http://${bucket.address}` }),
    };
  }

  close(): void {
    for (const { temporal, bucket } of this.lines) for (const line of [temporal, bucket]) line?.close();
  }
}

function listens(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  return new Promise<boolean>((resolve) => {
    socket.on('connect', () => resolve(true)).on('error', () => resolve(false));
  }).finally(() => socket.destroy());
}
