// Starts a run's workflow, or attaches to the one that is open.
import { readFile } from 'node:fs/promises';
import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import type { Client, WorkflowExecutionDescription, WorkflowHandle } from '@temporalio/client';
import { compiledFile } from '../lib/process/compiled.js';
import { sha256 } from '../lib/hash.js';
import { hint } from '../lib/hint.js';
import type { Run } from '../lib/store/run.js';
import type { searchRun } from '../workflows/index.js';
import type { Queues } from '../workflows/types.js';
import { asCode } from '../workflows/details.js';
import { searchOf } from '../lib/searches/registry.js';

let bundle: Promise<string> | undefined;

export function workflowBundle(): Promise<string> {
  return (bundle ??= readFile(compiledFile('workflows/bundle.js'), 'utf8'));
}

/** On a cluster, `store` is the identity of the run's store. */
export async function openWorkflow(
  client: Client,
  run: Run,
  queues: Queues,
  { store }: { store?: string } = {},
): Promise<WorkflowHandle> {
  // Asked before the records are read. Otherwise a workflow that advanced in between would seem to be ahead of them.
  const open = await describe(client, run.name);
  const state = await run.state();
  const { finished, generations: total, stop, changedAt, cancelledAt } = state;
  const { id, kind } = run.header;
  const { method, progress } = searchOf(run);
  // An open workflow is kept only if all these are unchanged. On a cluster, the queues' names hold the code's version.
  const version = sha256(
    JSON.stringify([store ?? (await workflowBundle()), method, id, queues, total, changedAt, cancelledAt]),
  );
  // A workflow that is ahead of the records, as after a backup was restored, is replaced.
  const isAhead = open !== undefined && oldestGenerationOf(open) > finished + 1;
  const handle = client.workflow.getHandle(run.name);
  const isCancelled = cancelledAt !== undefined;
  // A paused one is replaced too: Temporal can lose a task that was due when it was paused.
  if (open?.status.name === 'RUNNING' && open.memo?.version === version && !isAhead) {
    if (isCancelled) await handle.cancel().catch(ifNotFound);
    return handle;
  }

  if (open) await terminate(client, run.name, 'Replaced by a workflow that starts from the records');
  const generations = stop === undefined ? total : finished;
  const { best, leader } = await progress(run, state);
  const last = best ? { best: null, standing: best, leader } : undefined;
  const started = await client.workflow.start<typeof searchRun>('searchRun', {
    workflowId: run.name,
    // Two commands may resume a cluster's run at once.
    workflowIdConflictPolicy: 'USE_EXISTING',
    taskQueue: queues.compute,
    memo: { version, id, ...(store && { store }) },
    staticSummary: `A run of ${kind}`,
    staticDetails:
      'Current Details come from a worker. Without one, the Timeline has each generation and the result. ' +
      `For held-out figures: ${asCode(hint(run.records.store, `status ${run.name}`))}`,
    args: [{ run: run.name, method, queues, from: finished, generations, last, isCancelled }],
  });
  if (isCancelled) await started.cancel();
  return started;
}

/** The number of the first generation that a workflow has not finished, or 0 if it shows none. */
function oldestGenerationOf({ raw: { pendingChildren, pendingActivities } }: WorkflowExecutionDescription): number {
  const ids = [
    ...(pendingChildren ?? []).map(({ workflowId }) => workflowId),
    ...(pendingActivities ?? []).map(({ activityId }) => activityId),
  ];
  const numbers = ids.flatMap((id) => /generation-(\d+)$/.exec(id ?? '')?.[1] ?? []).map(Number);
  return numbers.length > 0 ? Math.min(...numbers) : 0;
}

export function isOpen({ status }: WorkflowExecutionDescription): boolean {
  return status.name === 'RUNNING' || status.name === 'PAUSED';
}

/** A cancel that only a running workflow with a worker could act on. */
export function awaitsCancel(workflow: WorkflowExecutionDescription): boolean {
  return isOpen(workflow) && Boolean(workflow.raw.workflowExtendedInfo?.cancelRequested);
}

export function describe(client: Client, workflowId: string): Promise<WorkflowExecutionDescription | undefined> {
  return client.workflow.getHandle(workflowId).describe().catch(ifNotFound);
}

/** The message of what failed at the bottom of the workflows, or undefined for an error in reaching them. */
export function failureOf(error: unknown): string | undefined {
  if (!(error instanceof WorkflowFailedError)) return undefined;
  let cause: Error = error;
  while (cause.cause instanceof Error) cause = cause.cause;
  return cause.message;
}

/** Temporal ends the children too, but in its own time, and their ids are needed again at once. */
export async function terminate(client: Client, workflowId: string, reason: string): Promise<void> {
  await client.workflow.getHandle(workflowId).terminate(reason).catch(ifNotFound);
  await terminateChildren(client, await describe(client, workflowId), reason);
}

/** The parent must be ended or paused first, or it could start more. */
export async function terminateChildren(
  client: Client,
  parent: WorkflowExecutionDescription | undefined,
  reason: string,
): Promise<void> {
  const children = parent?.raw.pendingChildren ?? [];
  await Promise.all(children.map((child) => terminate(client, child.workflowId!, reason)));
}

/** Fails the activities that dead workers held, so that they are retried now and not at their timeout. */
export async function releaseUnits(client: Client, workflowId: string): Promise<void> {
  const { pendingActivities, pendingChildren } = (await describe(client, workflowId))?.raw ?? {};
  const lost = new Error('Its worker ended.');
  await Promise.all([
    // This is refused for one that no worker has taken, or that has just timed out.
    ...(pendingActivities ?? []).map(({ activityId }) =>
      client.activity.fail({ workflowId, activityId: activityId! }, lost).catch(() => undefined),
    ),
    ...(pendingChildren ?? []).map((child) => releaseUnits(client, child.workflowId!)),
  ]);
}

function ifNotFound(error: unknown): undefined {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}
