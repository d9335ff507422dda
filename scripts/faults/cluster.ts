// A Temporal server and two workers, each with a home and network lines of its own.
import { join } from 'node:path';
import { isListening, LOOPBACK } from '../../lib/network/loopback.js';
import type { Child } from '../../lib/process/child.js';
import { temporalBinary } from '../../server/binary.js';
import { choosePort } from '../../server/ports.js';
import type { Seaweed } from '../support/seaweed.js';
import { until } from '../support/waiting.js';
import { Command, withoutAccounts } from '../support/command.js';
import type { Family } from '../support/family.js';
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
  bucket?: Seaweed;
}

export class Cluster {
  server!: Child;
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
      bucket: plan.bucket && (await Proxy.to(plan.bucket.port)),
    });
    const cluster = new Cluster(family, plan, port, await Promise.all([connected(), connected(), connected()]));
    await cluster.startServer();
    for (const index of [0, 1]) cluster.startWorker(index);
    return cluster;
  }

  async startServer(): Promise<void> {
    const args = ['server', 'start-dev', '--headless', '--ip', LOOPBACK, '--port', `${this.port}`];
    const database = ['--db-filename', 'temporal.db', '--sqlite-pragma', 'journal_mode=WAL'];
    const options = { cwd: this.plan.folder, env: withoutAccounts(), stdio: 'ignore' } as const;
    this.server = this.family.start(await temporalBinary(), [...args, ...database], options);
    await until(() => this.server.exit ?? isListening(this.port));
    if (this.server.exit) throw new Error('The Temporal server of the suite did not start.');
  }

  startWorker(index: number): void {
    const { folder: cwd, flags } = this.plan;
    const args = ['worker', '--home', `worker-${index}`, ...flags];
    this.workers[index] = new Command(args, { family: this.family, cwd, env: this.environment(this.lines[index]) });
  }

  environment({ temporal, bucket }: Lines = this.lines[2]): NodeJS.ProcessEnv {
    return {
      ...withoutAccounts(),
      TEMPORAL_ADDRESS: temporal.address,
      // A file that does not exist, so that no profile of the user's is read.
      TEMPORAL_CONFIG_FILE: join(this.plan.folder, 'temporal.toml'),
      ...(bucket && { ...this.plan.bucket?.credentials, AWS_ENDPOINT_URL: `http://${bucket.address}` }),
    };
  }

  close(): void {
    for (const { temporal, bucket } of this.lines) for (const line of [temporal, bucket]) line?.close();
  }
}
