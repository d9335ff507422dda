// Shows a paused run as such in Temporal. The pause itself is in the run's records.
import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { awaitsCancel, describe, terminate, terminateChildren } from './workflow-client.js';

const REASON = 'Paused';
/** No worker polls it. */
const IDLE_QUEUE = 'skerry-paused';

/** Stops the work below the workflow too. On a server that cannot pause workflows, it is terminated. */
export async function pauseWorkflow(client: Client, workflowId: string): Promise<void> {
  const open = await describe(client, workflowId);
  if (open?.status.name !== 'RUNNING') return;
  if (!(await tryPause(client, workflowId))) return terminate(client, workflowId, REASON);
  if (await isAtRest(client, workflowId)) {
    await terminateChildren(client, await describe(client, workflowId), REASON);
    if (await isAtRest(client, workflowId)) return;
  }

  // Temporal forgets a pause during a workflow task. So we pause a stand-in, on a queue that no worker polls.
  // It takes the id in one step, since a cancel that found no open workflow would be dropped without a word.
  const standIn = await client.workflow.start('searchRun', {
    workflowId,
    workflowIdConflictPolicy: 'TERMINATE_EXISTING',
    taskQueue: IDLE_QUEUE,
    memo: { id: open.memo?.id, store: open.memo?.store, isStandIn: true },
    staticSummary: 'A paused run. Its work so far is under the earlier workflows of this id.',
  });
  await tryPause(client, workflowId);
  const ended = await client.workflow.getHandle(workflowId, open.runId).describe();
  await terminateChildren(client, ended, REASON);
  // The UI has shown it as paused for a moment, and a cancel made there must pass to the stand-in.
  if (!awaitsCancel(open) && ended.raw.workflowExtendedInfo?.cancelRequested) await standIn.cancel();
}

async function tryPause(client: Client, workflowId: string): Promise<boolean> {
  const { namespace, identity } = client.options;
  const request = { namespace, identity, workflowId, reason: REASON, requestId: randomUUID() };
  return client.workflowService.pauseWorkflowExecution(request).then(
    () => true,
    // Another command may have paused it first.
    async () => (await describe(client, workflowId))?.status.name === 'PAUSED',
  );
}

async function isAtRest(client: Client, workflowId: string): Promise<boolean> {
  const workflow = await describe(client, workflowId);
  return workflow?.status.name === 'PAUSED' && !workflow.raw.pendingWorkflowTask;
}
