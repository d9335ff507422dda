// Starts a run's workflow, or attaches to the one that is open.
import { createHash } from 'node:crypto';
import { WorkflowFailedError, WorkflowNotFoundError, type Client, type WorkflowHandle } from '@temporalio/client';
import type { Run } from '../lib/store/run.js';
import type { searchRun } from '../workflows/index.js';
import type { Queues, RunRef } from '../workflows/types.js';

/** `code` is the workflow bundle. */
export async function openWorkflow(client: Client, run: Run, queues: Queues, code: string): Promise<WorkflowHandle> {
  const { finished, generations: total, stop, changedAt } = await run.state();
  const version = createHash('sha256')
    .update(JSON.stringify([code, queues, total, changedAt]))
    .digest('hex');
  const handle = client.workflow.getHandle(run.name);
  const open = await handle.describe().catch(ifNotFound);
  // An open workflow believes its history, so one that has got past the records, say of a restored backup, is replaced.
  const child = open?.raw.pendingChildren?.[0]?.workflowId;
  const isAhead = Number(child?.split('-').at(-1)) > finished + 1;
  if (open?.status.name === 'RUNNING' && open.memo?.version === version && !isAhead) return handle;

  if (open) await terminate(client, run.name);
  const generations = stop === undefined ? total : finished;
  return client.workflow.start<typeof searchRun>('searchRun', {
    workflowId: run.name,
    taskQueue: queues.compute,
    memo: { version },
    staticSummary: `A run of ${run.header.kind}`,
    args: [{ run: run.name, kind: run.header.kind as RunRef['kind'], queues, from: finished, generations }],
  });
}

/** The message of what failed at the bottom of the workflows, or undefined for an error in reaching them. */
export function failureOf(error: unknown): string | undefined {
  if (!(error instanceof WorkflowFailedError)) return undefined;
  let cause: Error = error;
  while (cause.cause instanceof Error) cause = cause.cause;
  return cause.message;
}

/** Temporal ends the children too, but in its own time, and their ids are needed again at once. */
async function terminate(client: Client, workflowId: string): Promise<void> {
  const handle = client.workflow.getHandle(workflowId);
  const description = await handle.describe().catch(ifNotFound);
  await handle.terminate('Replaced by a workflow that starts from the records').catch(ifNotFound);
  for (const child of description?.raw.pendingChildren ?? []) await terminate(client, child.workflowId!);
}

function ifNotFound(error: unknown): undefined {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}
