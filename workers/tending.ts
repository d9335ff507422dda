// While the UI is served, the workflows of runs that no command drives are kept in step with those runs.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { messageOf } from '../lib/errors.js';
import type { Home } from '../lib/home.js';
import type { Watcher } from '../lib/progress.js';
import { Run } from '../lib/store/run.js';
import { windUp } from './drive.js';
import { hasEnded } from './following.js';
import { LocalRunner } from './local-runner.js';
import { clientRoute } from './route.js';
import type { ServerAddress } from '../server/server.js';
import { awaitsCancel, describe } from './workflow-client.js';
import { pauseWorkflow } from './workflow-pause.js';

/** Soon enough that a click in the UI seems to be answered. */
const ROUND_MILLISECONDS = 1000;
const OPEN_RUNS = 'WorkflowType="searchRun" AND (ExecutionStatus="Running" OR ExecutionStatus="Paused")';

/** Shows a run whose command was killed as paused, and carries out a cancel that has no worker to hear it. */
export async function tend(
  home: Home,
  { address, namespace }: ServerAddress,
  { onNote, signal }: Watcher,
): Promise<void> {
  const client = new Client({ connection: Connection.lazy({ address, ...clientRoute(address) }), namespace });
  const runner = new LocalRunner(home);
  const tendOne = async (name: string): Promise<void> => {
    const run = await Run.open(home.store, name);
    const workflow = await describe(client, name);
    if (workflow?.memo?.id !== run.header.id || (await runner.look(run)).isGoing) return;
    const state = await run.state();
    if (hasEnded(state)) return;
    if (awaitsCancel(workflow) && state.cancelledAt === undefined) {
      await windUp(home, run, { onNote, detach: true }).catch((error) => onNote?.(messageOf(error)));
    } else if (workflow.status.name === 'RUNNING') {
      // Claimed, or a command that is just starting would take this for the user's pause.
      const lock = await runner.claim(run);
      await pauseWorkflow(client, name).finally(lock.release);
    }
  };
  while (!signal?.aborted) {
    try {
      // One run that was deleted, or has just been claimed, must not keep the others waiting.
      for await (const { workflowId } of client.workflow.list({ query: OPEN_RUNS }))
        await tendOne(workflowId).catch(() => undefined);
    } catch {
      // The server is away, and the next round asks again.
    }
    await sleep(ROUND_MILLISECONDS, undefined, { signal, ref: false }).catch(() => undefined);
  }
  await client.connection.close();
}
