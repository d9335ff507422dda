// A worker that joins a cluster, and serves any run of its store that needs only what it offers.
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { messageOf } from '../../lib/errors.js';
import type { Home } from '../../lib/home.js';
import type { Watcher } from '../../lib/progress.js';
import { Run } from '../../lib/store/run.js';
import { needsOf } from '../../lib/searches/registry.js';
import { Workers } from '../worker.js';
import { clusterSettings, connect, identityOf, scopeOf } from './connection.js';
import { Hosts } from './hosts.js';
import { DEFAULT_SLOTS, Offer, type Work, type WorkerSettings } from './offer.js';

export interface ClusterWorker {
  store: string;
  address: string;
  namespace: string;
  serves: Work[];
  /** Resolves after `close`, and rejects if the worker fails. */
  ended(): Promise<void>;
  /** Takes no more units, and finishes those in flight. */
  close(): Promise<void>;
}

/** How long a new run waits, at most, before this worker looks for its checkpoint. */
const SCAN_MILLISECONDS = 2000;
/** Before a checkpoint that could not be had is tried again. */
const RETRY_MILLISECONDS = 60_000;

export async function joinCluster(home: Home, settings: WorkerSettings, watcher: Watcher): Promise<ClusterWorker> {
  const offer = await Offer.of(settings, watcher);
  const cluster = clusterSettings();
  const identity = await identityOf(home.store);
  const client = await connect(cluster);
  const workers = await Workers.connect(cluster);
  // A worker that took more than it can do at once would keep units from the others.
  const { slots: given } = settings;
  const slots = {
    compute: given ?? availableParallelism(),
    model: given ?? DEFAULT_SLOTS.model,
    chat: given ?? DEFAULT_SLOTS.chat,
  };
  const hosts = new Hosts(home, offer, slots.model, watcher);

  const poll = async (): Promise<void> => {
    for (const [queue, { work, isOnGpu }] of offer.queues(scopeOf(identity))) {
      await workers.serve(queue, {
        activities: hosts.activitiesFor(work, isOnGpu),
        hasWorkflows: work === 'compute',
        slots: isOnGpu ? offer.gpus.length : slots[work],
      });
    }
  };
  await poll();

  const closing = new AbortController();
  const takesAnyModel = settings.model.length === 0;
  // The offer begins with each score alone and with all together, which of two scores is every set.
  const hasMoreToFind = takesAnyModel || settings.score.length > 2;
  const scan = async (): Promise<void> => {
    const addNeeds = needsFinder(home, client, identity, offer, takesAnyModel, watcher);
    while (!closing.signal.aborted) {
      if (await addNeeds()) await poll();
      await sleep(SCAN_MILLISECONDS, undefined, { signal: closing.signal }).catch(() => undefined);
    }
  };
  const scanning = offer.work.includes('model') && hasMoreToFind ? scan() : undefined;
  const stopped = new Promise((resolve) => closing.signal.addEventListener('abort', resolve));
  const ended = Promise.race([workers.failure, stopped, scanning ?? stopped])
    .then(() => undefined)
    .finally(async () => {
      closing.abort();
      await workers.stop();
      await Promise.all([hosts.close(), client.connection.close()]);
    });
  ended.catch(() => undefined);
  return {
    store: home.store.location!,
    address: cluster.address,
    namespace: cluster.namespace,
    serves: offer.work,
    ended: () => ended,
    close: () => (closing.abort(), ended),
  };
}

/** Gives a function that adds the open runs' checkpoints and sets of scores to the offer, and says whether any was new. */
function needsFinder(
  home: Home,
  client: Client,
  identity: string,
  offer: Offer,
  takesAnyModel: boolean,
  watcher: Watcher,
): () => Promise<boolean> {
  const nextTry = new Map<unknown, number>();
  const add = async (name: string): Promise<boolean> => {
    const run = await Run.open(home.store, name);
    const { model, scores = [] } = needsOf(run, await run.lastEvent());
    const isNewModel = takesAnyModel && model !== undefined && !offer.hasModel(model.hash);
    if (isNewModel) await offer.addModel(model, watcher.onDownload);
    return offer.addScores(scores) || isNewModel;
  };
  return async () => {
    let isNew = false;
    const open = client.workflow.list({ query: 'WorkflowType="searchRun" AND ExecutionStatus="Running"' });
    try {
      for await (const { workflowId, memo } of open) {
        if (memo?.store !== identity || Date.now() < (nextTry.get(memo.id) ?? 0)) continue;
        try {
          isNew = (await add(workflowId)) || isNew;
          nextTry.set(memo.id, Infinity);
        } catch (error) {
          if (!nextTry.has(memo.id)) {
            watcher.onNote?.(`Cannot serve the model of ${workflowId}: ${messageOf(error)} Name a copy with --model.`);
          }
          nextTry.set(memo.id, Date.now() + RETRY_MILLISECONDS);
        }
      }
    } catch {
      // The server is away, and the next scan asks again.
    }
    return isNew;
  };
}
