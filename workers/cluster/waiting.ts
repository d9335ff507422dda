// Whether a cluster's run stands still for want of a worker, and how to start the one that it needs.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Client } from '@temporalio/client';
import { shellWord } from '../../lib/settings.js';
import type { Queues } from '../../workflows/types.js';
import type { Needs } from '../../lib/searches/kind.js';
import { describe } from '../workflow-client.js';

interface Task {
  id: string;
  queue?: string | null;
  isTaken: boolean;
}

/** In Temporal's enums. */
const [STARTED, ACTIVITY_QUEUE] = [2, 2];
/** A free worker takes a task within the one second for which Temporal reserves it for the previous worker. */
const PATIENCE_MILLISECONDS = 1500;

/** A run waits if none of its tasks is taken. Temporal's list of workers cannot tell: it keeps dead ones and omits busy ones. */
export async function waitingFor(
  client: Client,
  run: string,
  needs: Needs,
  queues: Queues,
  store: string,
): Promise<string | undefined> {
  const tasks = await tasksOf(client, run, queues);
  if (tasks.length === 0 || tasks.some(({ isTaken }) => isTaken)) return undefined;
  await sleep(PATIENCE_MILLISECONDS);
  if (!isDeepStrictEqual(await tasksOf(client, run, queues), tasks)) return undefined;

  const commands: string[] = [];
  for (const [work, flags] of workersFor(needs)) {
    const name = queues[work];
    const request = { namespace: client.options.namespace, taskQueue: { name }, taskQueueType: ACTIVITY_QUEUE };
    const { pollers } = await client.workflowService.describeTaskQueue(request);
    if (pollers.length > 0 && !tasks.some(({ queue }) => queue === name)) continue;
    const words = [
      '--store',
      store,
      '--serve',
      work,
      ...flags,
      ...(needs.runsCode ? ['--run-code'] : []),
      ...(needs.grants ?? []),
    ];
    commands.push(`\n  skerry worker ${words.map(shellWord).join(' ')}`);
  }
  return `no free worker serves it. On any machine, start${commands.length > 0 ? `:${commands.join('')}` : ' another.'}`;
}

async function tasksOf(client: Client, workflowId: string, queues: Queues): Promise<Task[]> {
  const { pendingActivities, pendingChildren, pendingWorkflowTask } = (await describe(client, workflowId))?.raw ?? {};
  const tasks: Task[] = (pendingActivities ?? []).map(({ activityId, attempt, activityOptions, state }) => ({
    id: `${workflowId} ${activityId} ${attempt}`,
    queue: activityOptions?.taskQueue?.name,
    isTaken: state === STARTED,
  }));
  if (pendingWorkflowTask) {
    const id = `${workflowId} ${pendingWorkflowTask.scheduledTime?.seconds}`;
    tasks.push({ id, queue: queues.compute, isTaken: pendingWorkflowTask.state === STARTED });
  }
  const below = await Promise.all((pendingChildren ?? []).map((child) => tasksOf(client, child.workflowId!, queues)));
  return [...tasks, ...below.flat()].sort((a, b) => a.id.localeCompare(b.id));
}

function workersFor({ model, device, scores = [], endpoints = [] }: Needs): Map<keyof Queues, string[]> {
  const workers = new Map<keyof Queues, string[]>([['compute', []]]);
  if (model)
    workers.set('model', [
      '--model',
      model.id,
      ...(device?.device && device.device !== 'cpu' ? ['--device', device.device] : []),
      ...scores.flatMap(({ source }) => ['--score', source]),
    ]);
  if (endpoints.length > 0)
    workers.set(
      'chat',
      endpoints.flatMap((endpoint) => ['--base-url', endpoint]),
    );
  return workers;
}
