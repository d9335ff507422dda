import { Client, Connection } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { acquireServer } from '../../server/server.js';
import { awaitsCancel } from '../../workers/workflow-client.js';
import { pauseWorkflow } from '../../workers/workflow-pause.js';
import { scratch } from '../support/models.js';

test('a cancel is kept, between whichever two calls of a pause it arrives', async () => {
  const server = await acquireServer(scratch());
  const [connection, watched] = [await Connection.connect(server), await Connection.connect(server)];
  onTestFinished(() => Promise.all([connection.close(), watched.close()]).then(server.release));
  const user = new Client({ connection });
  let beforeCall;
  for (const verb of ['describe', 'pause', 'terminate', 'start', 'requestCancel']) {
    const name = `${verb}WorkflowExecution`;
    const call = watched.workflowService[name].bind(watched.workflowService);
    watched.workflowService[name] = async (request) => beforeCall().then(() => call(request));
  }

  const lost = [];
  for (let [at, calls] = [1, Infinity]; at < calls; at++) {
    // With no worker, its first task stays due, so the pause must replace it with a stand-in.
    const { workflowId } = await user.workflow.start('searchRun', { workflowId: `r${at}`, taskQueue: 'nobody' });
    const handle = user.workflow.getHandle(workflowId);
    calls = 0;
    beforeCall = async () => calls++ === at && handle.cancel();
    await pauseWorkflow(new Client({ connection: watched }), workflowId);
    const after = await handle.describe();
    expect([after.status.name, after.memo.isStandIn]).toEqual(['PAUSED', true]);
    if (at < calls && !awaitsCancel(after)) lost.push(at);
  }
  expect(lost).toEqual([]);
});
