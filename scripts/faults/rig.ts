// One run with all that it needs, and a user who resumes it whenever it stops.
import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BUCKET, type Seaweed } from '../support/seaweed.js';
import { ChatServer } from './chat.js';
import { Cluster } from './cluster.js';
import { Command, withoutAccounts } from '../support/command.js';
import { canMount, Disk } from './disk.js';
import { Family } from '../support/family.js';
import { commandOf, type ProcessInfo } from '../support/processes.js';
import { Ledger, now } from './ledger.js';
import { Proxy } from './proxy.js';
import { bucketShelf, folderShelf } from './shelf.js';
import { argsOf, writeInputs, type Subject } from './subjects.js';

export const PLACES = ['local', 'folder', 'bucket'] as const;
export type Place = (typeof PLACES)[number];

const RUN = 'trial';
/** These only catch hangs, on a machine of any speed. */
const STUCK_SECONDS = 150;
const LINGER_SECONDS = 60;

export class Rig {
  readonly family = new Family();
  readonly ledger: Ledger;
  readonly chat = new ChatServer((request) => this.ledger.onCall(request));
  chatLine!: Proxy;
  /** Holds the home, or a cluster's common folder. */
  disk?: Disk;
  cluster?: Cluster;
  command!: Command;
  /** Whether a fault has given the command a reason to stop. */
  mayStop = false;
  /** What the commands and workers that stopped have said. */
  log = '';
  private readonly where: string[];
  private isOpen = true;
  private watching?: Promise<void>;

  /** `folder` must not exist yet. */
  constructor(
    readonly subject: Subject,
    readonly generations: number,
    readonly place: Place,
    private readonly folder: string,
    private readonly bucket?: Seaweed,
  ) {
    const [disk, prefix] = [join(folder, 'disk'), basename(folder)];
    mkdirSync(disk, { recursive: true });
    writeInputs(folder);
    const store = bucket ? `s3://${BUCKET}/${prefix}` : join(disk, 'store');
    this.where = place === 'local' ? ['--home', disk] : ['--store', store];
    this.ledger = new Ledger(
      bucket ? bucketShelf(bucket.client, `${prefix}/runs/${RUN}`) : folderShelf(join(store, 'runs', RUN)),
    );
  }

  get isComplete(): boolean {
    return this.command.hasEnded && this.command.result.status === 'completed';
  }

  private get baseUrl(): string {
    return `http://${this.chatLine.address}/v1`;
  }

  async start(): Promise<void> {
    if (canMount()) this.disk = await Disk.mount(join(this.folder, 'disk'));
    this.chatLine = await Proxy.to(await this.chat.open());
    if (this.place !== 'local') {
      const { offer, chats } = this.subject;
      const flags = [...this.where, ...offer, ...(chats ? ['--base-url', this.baseUrl] : [])];
      this.cluster = await Cluster.start(this.family, { folder: this.folder, flags, bucket: this.bucket });
    }
    this.startCommand();
    this.watching = this.watch();
  }

  /** Keeps the run going until the condition holds or the run is complete. */
  async until(condition: () => boolean): Promise<void> {
    for (const began = now(); !this.isComplete; await sleep(50)) {
      if (this.command.hasEnded) {
        this.noteEnd('The command', this.command);
        await this.ledger.update();
        this.startCommand();
      }
      for (const [index, worker] of this.cluster?.workers.entries() ?? []) {
        if (!worker.hasEnded) continue;
        this.noteEnd('A worker', worker);
        this.cluster!.startWorker(index);
      }
      if (condition()) return;
      if (now() - Math.max(began, this.ledger.arrivals.at(-1) ?? 0) > STUCK_SECONDS) {
        throw new Error(`the run made no progress in ${STUCK_SECONDS} s`);
      }
    }
  }

  /** Asks the workers to end, as their owner would, and then nothing may be left but the cluster's own server. */
  async checkProcesses(): Promise<void> {
    for (const { child } of this.cluster?.workers ?? []) child.kill('SIGINT');
    const left = (): ProcessInfo[] => this.family.living().filter(({ pid }) => pid !== this.cluster?.server.pid);
    for (const deadline = now() + LINGER_SECONDS; left().length > 0 && now() < deadline;) await sleep(500);
    for (const member of left()) this.ledger.breaches.add(`left behind: ${commandOf(member)}`);
  }

  async close(): Promise<void> {
    this.isOpen = false;
    this.chat.holding = undefined;
    this.family.close();
    await this.watching;
    for (const command of [this.command, ...(this.cluster?.workers ?? [])]) this.log += command?.output.stderr ?? '';
    for (const part of [this.chat, this.chatLine, this.cluster]) part?.close();
    await this.disk?.unmount();
  }

  private startCommand(): void {
    const args = this.ledger.hasRun
      ? ['resume', RUN]
      : [...argsOf(this.subject, this.generations, this.baseUrl), '--name', RUN];
    this.command = new Command([...args, ...this.where], {
      family: this.family,
      cwd: this.folder,
      env: this.cluster?.environment() ?? withoutAccounts(),
    });
  }

  /** A process that ends by itself must have had a reason, and must give it in words. */
  private noteEnd(who: string, { child, output: { stderr }, result, hasBegun }: Command): void {
    this.log += stderr;
    if (child.exit?.signal === 'SIGKILL') return;
    const said = result.reason ?? result.error;
    if (said === undefined) throw new Error(`${who} crashed: ${stderr.slice(-600)}`);
    this.log += `${who} stopped: ${said}\n`;
    // One that is still starting refuses a server that is away, as it would a wrong address.
    if (this.cluster && !hasBegun) return;
    if (!this.mayStop) throw new Error(`${who} stopped, though it could have gone on: ${said}`);
  }

  private async watch(): Promise<void> {
    for (; this.isOpen; await sleep(400)) {
      await this.ledger.update().catch((error) => this.ledger.breaches.add(`the store is unreadable: ${error}`));
    }
  }
}
