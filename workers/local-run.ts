// Drives a run on this machine until it ends or is paused: the embedded server, the workers and the workflow.
import { once, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { runActivities } from '../activities/run.js';
import { messageOf } from '../lib/errors.js';
import { checkRoom } from '../lib/folder.js';
import type { Home } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import type { Run, RunState } from '../lib/store/run.js';
import type { Queues } from '../workflows/types.js';
import { hasEnded, reporterOf } from './following.js';
import { queuesFor } from './queues.js';
import { clientRoute } from './route.js';
import { readyDevice } from './run-device.js';
import { needsOf } from '../lib/searches/registry.js';
import { acquireServer } from '../server/server.js';
import { Workers } from './worker.js';
import { describe, failureOf, openWorkflow, releaseUnits } from './workflow-client.js';
import { pauseWorkflow } from './workflow-pause.js';
import { hostOf } from './host.js';

/** Records are cheap to read, so progress and a pause show at once. */
const POLL_MILLISECONDS = 250;
/** Asking the server costs more, and a pause from Temporal's own UI is rare. */
const PAUSE_POLL_MILLISECONDS = 2000;
/** The supervisor brings a dead server back in seconds, so this many failures in a row mean that it cannot. */
const RECONNECTIONS = 10;

/** The caller holds the run's lock. A failure of the run is recorded, not thrown. */
export async function driveLocally(home: Home, run: Run, watcher: Watcher): Promise<void> {
  const report = reporterOf(run, watcher);
  const before = await run.state();
  // Another command may have paused or cancelled it while Temporal was loading.
  if (before.isPaused || before.isComplete) return;
  await driveUntilTold(home, run, before, watcher, report);
  // A cancel drops the units in flight, and leaves the scoring and the closing of the workflow to do.
  const after = await run.state();
  const isStopped = after.isPaused || after.isComplete || watcher.signal?.aborted;
  if (after.cancelledAt !== before.cancelledAt && !isStopped) await driveUntilTold(home, run, after, watcher, report);
}

async function driveUntilTold(
  home: Home,
  run: Run,
  start: RunState,
  watcher: Watcher,
  report: (state: RunState) => Promise<void>,
): Promise<void> {
  const ended = new AbortController();
  const signal = watcher.signal ? AbortSignal.any([watcher.signal, ended.signal]) : ended.signal;
  // Temporal's client adds a listener for each poll, and removes none.
  setMaxListeners(0, signal);
  const needs = needsOf(run, start);
  // A run that is cancelled in its first generation has only its workflow to close.
  const hasWork = !hasEnded(start);
  const choice = hasWork ? await readyDevice(run, {}, watcher.onDownload) : undefined;
  const host = hostOf(home, run, choice?.gpus ?? []);
  if (hasWork) host.warmUp?.();
  const cleanUps: (() => Promise<unknown>)[] = [host.close];
  try {
    const told = untilTold(home, run, start, report, signal);
    told.catch(() => undefined);
    const server = await acquireServer(home.folder, { onProgress: watcher.onDownload });
    cleanUps.push(server.release);
    watcher.onNote?.(`Temporal UI: ${server.uiUrl}/namespaces/${server.namespace}/workflows/${run.name}`);
    const connection = await Connection.connect({ address: server.address, ...clientRoute(server.address) });
    cleanUps.push(() => connection.close());
    const client = new Client({ connection, namespace: server.namespace });
    // This comes once the workers have stopped.
    cleanUps.push(async () => {
      if (watcher.signal?.aborted || (await run.lastEvent()).isPaused) await pauseWorkflow(client, run.name);
    });
    // We hold the run's lock, so any earlier worker is dead. If this fails, its units time out instead.
    await releaseUnits(client, run.name).catch(() => undefined);
    const queues = queuesFor(needs, run.header.id);
    // Opened before any worker starts, so that an outdated workflow never runs. If this fails, it is tried again below.
    await openWorkflow(client, run, queues).catch(() => undefined);
    const workers = await Workers.connect(server);
    // Ending the processes ends the activities that the workers wait for.
    cleanUps.push(() => Promise.allSettled([workers.stop(), host.close()]));
    await Promise.all(
      Object.entries(host.activities).map(([work, activities]) =>
        workers.serve(
          queues[work as keyof Queues],
          work === 'compute'
            ? { activities: { ...activities, ...runActivities(home) }, hasWorkflows: true }
            : { activities, hasWorkflows: false },
        ),
      ),
    );

    const result = client.withAbortSignal(signal, () => awaitWorkflow(client, run, queues, signal));
    await Promise.race([
      result,
      workers.failure,
      told,
      untilPausedThere(client, run, signal),
      signal.aborted || once(signal, 'abort'),
    ]);
  } catch (error) {
    if (signal.aborted) return;
    // A workflow that has wound up a cancel ends with an error.
    if (hasEnded(await run.state())) return;
    await run.note({ failure: failureOf(error) ?? messageOf(error) });
  } finally {
    ended.abort();
    for (const cleanUp of cleanUps.reverse()) await cleanUp().catch(() => undefined);
  }
}

async function awaitWorkflow(client: Client, run: Run, queues: Queues, signal: AbortSignal): Promise<void> {
  for (let failures = 0; ; failures++) {
    try {
      const handle = await openWorkflow(client, run, queues);
      failures = 0;
      return void (await handle.result());
    } catch (error) {
      if (failureOf(error) !== undefined || failures === RECONNECTIONS) throw error;
      await sleep(1000, undefined, { signal });
    }
  }
}

/** Records a pause that was made in Temporal's own UI or CLI. */
async function untilPausedThere(client: Client, run: Run, signal: AbortSignal): Promise<void> {
  for (;;) {
    await sleep(PAUSE_POLL_MILLISECONDS, undefined, { signal });
    const workflow = await describe(client, run.name).catch(() => undefined);
    if (workflow?.status.name === 'PAUSED' && !signal.aborted) return run.note({ isPaused: true });
  }
}

/** Reports progress until the records say that another command has paused or cancelled the run. */
async function untilTold(
  home: Home,
  run: Run,
  start: RunState,
  report: (state: RunState) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    const state = await run.state();
    if (state.isPaused || state.cancelledAt !== start.cancelledAt) return;
    // A server that cannot write gives out no work, so no unit would ever meet the full disk.
    await checkRoom(home.folder);
    await report(state);
    await sleep(POLL_MILLISECONDS, undefined, { signal }).catch(() => undefined);
  }
}
