import { proxyActivities, type ActivityInterfaceFor } from '@temporalio/workflow';

export function activitiesOn<Activities>(taskQueue: string, activityId?: string): ActivityInterfaceFor<Activities> {
  return proxyActivities<Activities>({
    taskQueue,
    activityId,
    // A unit is bounded by counts and may be slow on any machine, so only its heartbeat says whether it is alive.
    startToCloseTimeout: '30 days',
    // Ten missed beats: enough for a busy machine, and soon enough that a dead worker's unit is not long in starting again.
    heartbeatTimeout: '10 seconds',
    // Lost workers are retried without limit. An activity that keeps throwing ends the retries itself.
    retry: { initialInterval: '200 milliseconds', maximumInterval: '2 seconds' },
  });
}
