// On a cluster, a run is going while its workflow is open. A command only starts, watches or ends that workflow.
import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcServiceError, NamespaceNotFoundError, ServiceError, type Client } from '@temporalio/client';
import { InputError, messageOf, UnreachableError } from '../../lib/errors.js';
import type { Home } from '../../lib/home.js';
import type { Watcher } from '../../lib/progress.js';
import { isGoing, type Run, type RunState } from '../../lib/store/run.js';
import { follow } from '../following.js';
import type { Lock } from '../lock.js';
import { queuesFor } from '../queues.js';
import type { Runner, Sighting } from '../runner.js';
import { needsOf } from '../../lib/searches/registry.js';
import { awaitsCancel, describe, failureOf, isOpen, openWorkflow } from '../workflow-client.js';
import { pauseWorkflow } from '../workflow-pause.js';
import { clusterSettings, connect, identityOf, scopeOf } from './connection.js';
import { waitingFor } from './waiting.js';

export class ClusterRunner implements Runner {
  readonly pollMilliseconds = 1000;
  private connecting?: Promise<Client>;

  constructor(private readonly home: Home) {}

  async look(run: Run, state: RunState): Promise<Sighting> {
    const client = await this.client();
    const workflow = await describe(client, run.name);
    if (workflow?.memo?.id !== run.header.id) return { isGoing: false };
    if (workflow.status.name === 'PAUSED' && awaitsCancel(workflow) && state.cancelledAt === undefined) {
      await run.cancel();
      await this.detach([run]);
      return { isGoing: true };
    }
    if (workflow.status.name === 'RUNNING' && !workflow.memo.isStandIn) {
      const needs = needsOf(run, state);
      const queues = queuesFor(needs, scopeOf(workflow.memo.store as string));
      return { isGoing: true, waiting: await waitingFor(client, run.name, needs, queues, this.home.store.location!) };
    }
    if (workflow.status.name !== 'FAILED' || state.isPaused) return { isGoing: false };
    const result = client.workflow.getHandle(run.name, workflow.runId).result();
    return { isGoing: false, failure: await result.catch(failureOf) };
  }

  /** Any number of commands may attach to a workflow. */
  async claim(): Promise<Lock> {
    return { release: async () => undefined };
  }

  async drive(run: Run, watcher: Watcher): Promise<void> {
    await this.detach([run]);
    const { state, status } = await this.outlasting(() => follow(this, run, watcher), watcher);
    if (status === 'failed') await run.note({ failure: state.failure });
    if (isGoing({ status })) {
      await run.note({ isPaused: true });
      await this.halt(run);
    }
  }

  async detach(runs: Run[]): Promise<void> {
    const [client, store] = await Promise.all([this.client(), identityOf(this.home.store)]);
    for (const run of runs) {
      const open = await describe(client, run.name);
      if (open && isOpen(open) && open.memo?.store !== store) {
        throw new InputError(
          `The namespace "${client.options.namespace}" has an open workflow "${run.name}" that is not of this store. ` +
            'Start a run with another --name, or resume this one in another TEMPORAL_NAMESPACE.',
        );
      }
      const queues = queuesFor(needsOf(run, await run.state()), scopeOf(store));
      await openWorkflow(client, run, queues, { store });
    }
  }

  async halt(run: Run): Promise<void> {
    const client = await this.client();
    const workflow = await describe(client, run.name);
    if (workflow?.memo?.id !== run.header.id) return;
    // A cancelled run's workflow is replaced by one that only winds it up.
    await ((await run.state()).isPaused ? pauseWorkflow(client, run.name) : this.detach([run]));
  }

  async close(): Promise<void> {
    await this.connecting?.then(({ connection }) => connection.close()).catch(() => undefined);
  }

  /** A run that has ended is all in the store, and needs no server. */
  private client(): Promise<Client> {
    return (this.connecting ??= connect(clusterSettings()));
  }

  /** The run goes on whether or not this machine can see it. */
  private async outlasting<T>(work: () => Promise<T>, { onNote, signal }: Watcher): Promise<T> {
    for (let said = ''; ; await sleep(this.pollMilliseconds)) {
      try {
        return await work();
      } catch (error) {
        // A server that has just started again does not know its namespaces at first.
        const outages = [UnreachableError, ServiceError, NamespaceNotFoundError];
        const isOutage = outages.some((Outage) => error instanceof Outage) || isGrpcServiceError(error);
        if (!isOutage || signal?.aborted) throw error;
        if (said !== messageOf(error)) onNote?.(`Lost sight of the run, and trying again: ${messageOf(error)}`);
        said = messageOf(error);
      }
    }
  }
}
