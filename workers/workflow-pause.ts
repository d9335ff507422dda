// Shows a paused run as such in Temporal. The pause itself is in the run's records.
import { randomUUID } from 'node:crypto';
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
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
    await terminateChildren(client, workflowId, REASON);
    if (await isAtRest(client, workflowId)) return;
  }

  // Temporal forgets a pause during a workflow task. So we pause a stand-in, on a queue that no worker polls.
  await terminate(client, workflowId, REASON);
  // The UI has shown it as paused for a moment, and a cancel made there must pass to the stand-in.
  const ended = await describe(client, workflowId);
  const hasNewCancel = !awaitsCancel(open) && ended?.raw.workflowExtendedInfo?.cancelRequested;
  try {
    const standIn = await client.workflow.start('searchRun', {
      workflowId,
      taskQueue: IDLE_QUEUE,
      memo: { id: open.memo?.id, store: open.memo?.store, isStandIn: true },
      staticSummary: 'A paused run. Its work so far is under the earlier workflows of this id.',
    });
    await tryPause(client, workflowId);
    if (hasNewCancel) await standIn.cancel();
  } catch (error) {
    // Another command has resumed it in between.
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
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
