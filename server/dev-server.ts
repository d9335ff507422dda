/** One `temporal server start-dev` process. */
import { randomBytes, randomUUID } from 'node:crypto';
import { closeSync, openSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOOPBACK } from '../lib/network/loopback.js';
import { Child, describeExit } from '../lib/process/child.js';
import { DATABASE, type Database } from './database.js';
import { openGate, type Target } from './gate.js';
import { NAMESPACE, portsFrom } from './protocol.js';

const RETENTION_SECONDS = 10 * 365 * 24 * 3600;
/** A start takes seconds at most, but the first may wait for a virus scan of the binary. */
const START_LIMIT_MS = 120_000;
/** Every command waits for the start, so it is polled often. A loss is rare, and is looked for less often. */
const [START_POLL_MS, HEALTH_POLL_MS] = [20, 250];
/** A server that is still starting may take a request and never answer it. */
const ANSWER_MS = 5000;
/** The reason for a failed start is in the last lines of the log. */
const QUOTED_CHARACTERS = 500;

const SETTINGS = {
  'frontend.enableServerVersionCheck': false,
  // One worker polls each queue, and would only wait for tasks to be passed between partitions.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
  // The default of 20 adds up to 50 ms to every step of a workflow.
  'history.transferProcessorMaxPollRPS': 1000,
  // So that a paused run shows as one.
  'frontend.WorkflowPauseEnabled': true,
};

/** Only the gate knows this name, and the HTTP API answers to no other. */
const API_HOST = randomUUID();
/** The UI checks no name, so it listens where a page cannot guess. macOS has only the one loopback address. */
const UI_ADDRESS =
  process.platform === 'darwin' ? LOOPBACK : [127, ...randomBytes(3).map((byte) => 1 + (byte % 254))].join('.');

/** Something other than the server ended it, so its start may simply be tried again. */
export class Interrupted extends Error {}

export class DevServer {
  private child?: Child;
  private stopped = false;

  constructor(
    private readonly binary: string,
    private readonly database: Database,
  ) {}

  /** Resolves once the server answers. */
  async start(port: number): Promise<void> {
    const existed = this.database.exists;
    let failure = await this.launch(port);
    if (failure && existed && !/\bbind\b/.test(failure)) {
      // A database that does not open is set aside, unless a new one fails as well.
      await this.database.setAside();
      failure = await this.launch(port);
      if (failure) await this.database.takeBack();
    }
    if (failure) throw new Error(`${this.binary}: ${failure}`);
    const { ui, http, innerUi } = portsFrom(port);
    await Promise.all([openGate(ui, { host: UI_ADDRESS, port: innerUi }), openGate(http, apiAt(port))]);
  }

  /** Resolves when the server dies, or its database is deleted, moved or found damaged. */
  async lost(): Promise<void> {
    const { database } = this;
    const first = await database.identity();
    while (this.running && first !== undefined && (await database.identity()) === first) {
      if (await database.reportedDamaged()) return;
      await sleep(HEALTH_POLL_MS);
    }
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await this.kill();
  }

  private get running(): boolean {
    return this.child !== undefined && !this.child.exit;
  }

  /** SQLite's transactions make this safe, and a polite stop takes over a second. */
  private async kill(): Promise<void> {
    this.child?.kill();
    await this.child?.exited;
  }

  /** Returns why the server did not start, if it did not. */
  private async launch(port: number): Promise<string | undefined> {
    if (this.stopped) throw new Interrupted();

    const log = openSync(this.database.log, 'w');
    // The database is named from its own folder: the server puts the name in a URL, where ? # and % would break it.
    const child = new Child(this.binary, argumentsFor(port), {
      cwd: this.database.folder,
      env: {
        // Without a name it fails for a user who is not in /etc/passwd, as in many containers.
        USER: 'skerry',
        ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'))),
      },
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    this.child = child;

    for (const deadline = Date.now() + START_LIMIT_MS; this.running; await sleep(START_POLL_MS)) {
      if (await raiseRetention(apiAt(port))) return undefined;
      if (Date.now() > deadline) return this.kill().then(() => 'it did not answer in time');
    }
    const exit = await child.exited;
    if (exit.signal === 'SIGKILL' || exit.signal === 'SIGTERM') throw new Interrupted();
    const output = (await readFile(this.database.log, 'utf8')).trim().slice(-QUOTED_CHARACTERS);
    return exit.error?.message ?? (output || `it ended with ${describeExit(exit)}`);
  }
}

function apiAt(port: number): Target {
  return { host: LOOPBACK, port: portsFrom(port).innerHttp, headers: { host: API_HOST } };
}

function argumentsFor(port: number): string[] {
  const { grpc, innerUi, innerHttp } = portsFrom(port);
  const settings = { ...SETTINGS, 'frontend.httpAllowedHosts': JSON.stringify([API_HOST]) };
  return [
    ...['server', 'start-dev', '--ip', LOOPBACK, '--db-filename', DATABASE, '--log-level', 'error'],
    ...['--port', `${grpc}`, '--ui-ip', UI_ADDRESS, '--ui-port', `${innerUi}`, '--http-port', `${innerHttp}`],
    // Safe against a kill or a power cut, without waiting for the disk at every step of a workflow.
    ...['--sqlite-pragma', 'journal_mode=WAL', '--sqlite-pragma', 'synchronous=NORMAL'],
    ...Object.entries(settings).flatMap(([key, value]) => ['--dynamic-config-value', `${key}=${value}`]),
  ];
}

/** Closed workflows would vanish after a day. Success also shows that the server is ready. */
function raiseRetention(api: Target): Promise<boolean> {
  return new Promise((resolve) => {
    const path = `/api/v1/namespaces/${NAMESPACE}/update`;
    const call = request({ ...api, path, method: 'POST', agent: false, timeout: ANSWER_MS });
    call.on('response', (response) => resolve(response.resume().statusCode === 200));
    call.on('timeout', () => call.destroy());
    call.on('error', () => resolve(false));
    call.end(JSON.stringify({ config: { workflowExecutionRetentionTtl: `${RETENTION_SECONDS}s` } }));
  });
}
