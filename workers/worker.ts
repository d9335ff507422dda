import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { NativeConnectionOptions } from '@temporalio/worker';
import { workerRoute } from './route.js';
import { workflowBundle } from './workflow-client.js';

interface Duties {
  activities: object;
  hasWorkflows: boolean;
  /** The most activities at once. By default, as many as come. */
  slots?: number;
}

/** Temporal's workers on one connection, one for each queue. */
export class Workers {
  /** Rejects if a worker fails, and otherwise never settles. */
  readonly failure: Promise<never>;
  private fail!: (error: unknown) => void;
  private readonly running = new Map<string, { worker: Worker; ended: Promise<void> }>();

  private constructor(
    private readonly connection: NativeConnection,
    private readonly namespace: string,
  ) {
    this.failure = new Promise((_, reject) => (this.fail = reject));
    this.failure.catch(() => undefined);
  }

  static async connect(server: NativeConnectionOptions & { namespace: string }): Promise<Workers> {
    installRuntime();
    const { address, tls, apiKey, metadata, namespace } = server;
    return new Workers(
      await NativeConnection.connect({ address, tls, apiKey, metadata, ...workerRoute(address) }),
      namespace,
    );
  }

  /** Does nothing if the queue is served already. */
  async serve(taskQueue: string, { activities, hasWorkflows, slots }: Duties): Promise<void> {
    if (this.running.has(taskQueue)) return;
    const worker = await Worker.create({
      connection: this.connection,
      namespace: this.namespace,
      activities,
      taskQueue,
      workflowBundle: hasWorkflows ? { code: await workflowBundle() } : undefined,
      maxConcurrentActivityTaskExecutions: slots,
      // After a crash, a workflow waits this long for the worker that had it cached.
      stickyQueueScheduleToStartTimeout: '1 second',
      maxHeartbeatThrottleInterval: '2 seconds',
      maxCachedWorkflows: 600,
    });
    this.running.set(taskQueue, { worker, ended: worker.run().catch(this.fail) });
  }

  /** Takes no more tasks, and waits for the activities in flight. */
  async stop(): Promise<void> {
    const all = [...this.running.values()];
    for (const { worker } of all) if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.all(all.map(({ ended }) => ended));
    await this.connection.close();
  }
}

/** Failures reach the user through the run, so Temporal's own log is silent. Signals are the caller's to handle. */
function installRuntime(): void {
  const logger = new DefaultLogger('WARN', process.env.SKERRY_DEBUG ? undefined : () => undefined);
  const filter = makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' });
  try {
    Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { filter, forward: {} } } });
  } catch {
    // An earlier run, or the program that uses us as a library, has installed one.
  }
}
