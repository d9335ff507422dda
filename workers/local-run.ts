// Drives a run on this machine until it ends or is paused: the embedded server, the workers and the workflow.
import { once, setMaxListeners } from 'node:events';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { compiledFile } from '../lib/compiled.js';
import { messageOf } from '../lib/errors.js';
import type { Home } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import type { Run } from '../lib/store/run.js';
import type { Queues } from '../workflows/types.js';
import { queuesFor } from './queues.js';
import { searchOf } from './searches.js';
import { acquireServer } from './server/server.js';
import { startWorkers } from './worker.js';
import { failureOf, openWorkflow } from './workflow-client.js';

const POLL_MILLISECONDS = 250;
/** The supervisor brings a dead server back in seconds, so this many failures in a row mean that it cannot. */
const RECONNECTIONS = 10;

/** The caller holds the run's lock. A failure of the run is recorded, not thrown. */
export async function driveLocally(home: Home, run: Run, watcher: Watcher): Promise<void> {
  const ended = new AbortController();
  const signal = watcher.signal ? AbortSignal.any([watcher.signal, ended.signal]) : ended.signal;
  // Temporal's client adds a listener for each poll, and removes none.
  setMaxListeners(0, signal);
  const host = searchOf(run).host(home, run);
  host.warmUp?.();
  const cleanUps: (() => Promise<unknown>)[] = [host.close];
  try {
    const following = follow(run, watcher, signal);
    following.catch(() => undefined);
    const server = await acquireServer(home.folder, { onProgress: watcher.onDownload });
    cleanUps.push(server.release);
    watcher.onNote?.(`Temporal UI: ${server.uiUrl}/namespaces/${server.namespace}/workflows/${run.name}`);
    const code = await readFile(compiledFile('workflows/bundle.js'), 'utf8');
    const queues = queuesFor(searchOf(run).needs(run, await run.state()), run.header.id);
    const workers = await startWorkers(server, host, queues, code);
    cleanUps.push(workers.stop);
    const connection = await Connection.connect({ address: server.address });
    cleanUps.push(() => connection.close());
    const client = new Client({ connection, namespace: server.namespace });

    const result = client.withAbortSignal(signal, () => awaitWorkflow(client, run, queues, code, signal));
    await Promise.race([result, workers.running, following, signal.aborted || once(signal, 'abort')]);
  } catch (error) {
    if (signal.aborted) return;
    await run.note({ failure: failureOf(error) ?? messageOf(error) });
  } finally {
    ended.abort();
    for (const cleanUp of cleanUps.reverse()) await cleanUp().catch(() => undefined);
  }
}

async function awaitWorkflow(
  client: Client,
  run: Run,
  queues: Queues,
  code: string,
  signal: AbortSignal,
): Promise<void> {
  for (let failures = 0; ; failures++) {
    try {
      const handle = await openWorkflow(client, run, queues, code);
      failures = 0;
      return void (await handle.result());
    } catch (error) {
      if (failureOf(error) !== undefined || failures === RECONNECTIONS) throw error;
      await sleep(1000, undefined, { signal });
    }
  }
}

/** Progress comes from the records, as `status` does. */
async function follow(run: Run, { onNote, onProgress }: Watcher, signal: AbortSignal): Promise<void> {
  const search = searchOf(run);
  let noted = 0;
  while (!signal.aborted) {
    const notes = await search.notes(run);
    for (const note of notes.slice(noted)) onNote?.(note);
    noted = notes.length;
    const progress = await search.progress(run, await run.state());
    if (!signal.aborted) onProgress?.(progress);
    await sleep(POLL_MILLISECONDS, undefined, { signal }).catch(() => undefined);
  }
}
