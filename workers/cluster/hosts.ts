// Hands each unit that a cluster's worker takes to the host of its run, which is made when first needed.
import { Context } from '@temporalio/activity';
import pLimit, { type LimitFunction } from 'p-limit';
import { activity, type Host } from '../../activities/adapter.js';
import { runActivities } from '../../activities/run.js';
import type { Gpu } from '../../lib/devices/gpu.js';
import { messageOf, PermanentError } from '../../lib/errors.js';
import { openHome, type Home } from '../../lib/home.js';
import type { Watcher } from '../../lib/progress.js';
import { lenderOf, type Lender } from '../../lib/promises.js';
import type { Pin } from '../../lib/store/pinned.js';
import { Run } from '../../lib/store/run.js';
import { deviceOf } from '../queues.js';
import { needsOf, searchOf } from '../../lib/searches/registry.js';
import type { Offer, Work } from './offer.js';
import { hostOf } from '../host.js';

type Input = { run: string };
type Activities = Record<string, ((input: Input) => Promise<unknown>) | undefined>;

interface Entry {
  host: Host;
  work: Work;
  gpu?: Gpu;
  /** Units in flight. */
  busy: number;
  timer?: NodeJS.Timeout;
}

/** Long enough to bridge the other steps of most generations. */
const IDLE_MILLISECONDS = 300_000;
/** A run's id names its folder of snapshots. */
const ID = /^[\w-]+$/;

export class Hosts {
  private readonly entries = new Map<string, Entry>();
  /** Over all the models' queues, since they share the memory. */
  private readonly inCpuSlot: LimitFunction;
  private readonly withGpu: Lender<Gpu>;

  constructor(
    private readonly home: Home,
    private readonly offer: Offer,
    cpuSlots: number,
    private readonly watcher: Watcher,
  ) {
    this.inCpuSlot = pLimit(cpuSlots);
    this.withGpu = lenderOf(offer.gpus);
  }

  /** Temporal calls `default` for an activity of any name. */
  activitiesFor(work: Work, isOnGpu: boolean = false): object {
    const perform = async (input: Input): Promise<unknown> => {
      const { activityType } = Context.current().info;
      const unit = (gpu?: Gpu): Promise<unknown> => this.perform(work, activityType, input, gpu);
      const result = isOnGpu ? this.withGpu(unit) : work === 'model' ? this.inCpuSlot(unit) : unit();
      return result.catch((error: unknown) => {
        this.watcher.onNote?.(`${input.run}: ${activityType} failed here: ${messageOf(error)}`);
        throw error;
      });
    };
    return { default: activity(perform), ...(work === 'compute' && runActivities(this.home)) };
  }

  async close(): Promise<void> {
    await Promise.all([...this.entries.keys()].map((key) => this.drop(key)));
  }

  private async perform(work: Work, name: string, input: Input, gpu?: Gpu): Promise<unknown> {
    const pin = await this.pinOf(input.run, work, gpu);
    const key = JSON.stringify([work, pin.header.id, pin.event, gpu]);
    const entry = await this.entryFor(key, work, pin, gpu);
    entry.busy++;
    clearTimeout(entry.timer);
    try {
      const { activities } = entry.host;
      // A chat model on our own engine is model work.
      const own = { ...activities[work], ...(work === 'model' && activities.chat) } as Activities;
      if (!own[name]) throw new PermanentError(`${name} is no ${work} work of ${input.run}.`);
      return await own[name](input);
    } finally {
      if (--entry.busy === 0) entry.timer = setTimeout(() => this.drop(key), IDLE_MILLISECONDS).unref();
    }
  }

  /** Checks the task against the offer, since anyone in the namespace can put any task on a queue. */
  private async pinOf(name: string, work: Work, gpu?: Gpu): Promise<Pin> {
    const run = await Run.open(this.home.store, name);
    const { generations, changes, changedAt, device } = await run.lastEvent();
    const event = { generations, changes, changedAt, device };
    const needs = needsOf(run, event);
    const copies = this.offer.copiesFor(needs, work);
    const isOnItsDevice = work !== 'model' || deviceOf(needs) === (gpu?.provider ?? 'cpu');
    if (!copies || !isOnItsDevice || !ID.test(run.header.id)) {
      throw new PermanentError(`A worker was sent ${work} work of ${name} that it was not started for.`);
    }
    const plan = searchOf(run).withCopies?.(run.plan, copies) ?? run.plan;
    return { run: name, header: { ...run.header, plan }, event };
  }

  private async entryFor(key: string, work: Work, pin: Pin, gpu?: Gpu): Promise<Entry> {
    const home = { ...openHome({ ...this.home.address, pin }), openedAt: this.home.openedAt };
    const run = await Run.open(home.store, pin.run);
    // An idle model is let go before another loads.
    const idle = [...this.entries].filter(
      ([other, entry]) => other !== key && entry.work === 'model' && entry.gpu === gpu && !entry.busy,
    );
    if (work === 'model') await Promise.all(idle.map(([other]) => this.drop(other)));
    if (!this.entries.has(key)) {
      this.watcher.onNote?.(`Doing ${work} work for ${pin.run}.`);
      this.entries.set(key, { host: hostOf(home, run, gpu ? [gpu] : []), work, gpu, busy: 0 });
    }
    return this.entries.get(key)!;
  }

  private async drop(key: string): Promise<void> {
    const entry = this.entries.get(key);
    this.entries.delete(key);
    clearTimeout(entry?.timer);
    await entry?.host.close();
  }
}
