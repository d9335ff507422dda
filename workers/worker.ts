import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import type { Queues } from '../workflows/types.js';
import type { Host } from './searches.js';
import type { ServerAddress } from './server/server.js';

export interface Workers {
  /** Rejects if a worker fails. */
  running: Promise<unknown>;
  stop(): Promise<void>;
}

/** One worker for each of the host's queues. The one on `compute` also runs the workflows. */
export async function startWorkers(
  { address, namespace }: ServerAddress,
  host: Host,
  queues: Queues,
  code: string,
): Promise<Workers> {
  installRuntime();
  const connection = await NativeConnection.connect({ address });
  const workers = await Promise.all(
    Object.entries(host.activities).map(([need, activities]) =>
      Worker.create({
        connection,
        namespace,
        activities,
        taskQueue: queues[need as keyof Queues],
        workflowBundle: need === 'compute' ? { code } : undefined,
        // After a crash, a workflow waits this long for the worker that had it cached.
        stickyQueueScheduleToStartTimeout: '1 second',
        maxHeartbeatThrottleInterval: '2 seconds',
        maxCachedWorkflows: 600,
      }),
    ),
  );
  const runs = workers.map((worker) => worker.run());
  const running = Promise.all(runs);
  running.catch(() => undefined);
  return {
    running,
    async stop() {
      for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
      // Ending the processes ends the activities that the workers wait for.
      await Promise.allSettled([host.close(), ...runs]);
      await connection.close();
    },
  };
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
