import { availableParallelism } from 'node:os';
import type { CoevoPlan } from '../lib/coevo/run/plan.js';
import type { SearchProcess } from '../lib/coevo/run/process.js';
import { mayBeginAfter } from '../lib/coevo/run/records.js';
import { stepsOf, type Steps } from '../lib/coevo/settings.js';
import { gpuArguments, type Gpu } from '../lib/devices/gpu.js';
import type { Home } from '../lib/home.js';
import { watchSuspensions } from '../lib/process/clock.js';
import { Service, ServicePool } from '../lib/process/service.js';
import { Run } from '../lib/store/run.js';
import type { GenerationResult } from '../workflows/types.js';
import { activity, type Host } from './adapter.js';

/** What each generation of a run consists of. */
export interface Outline {
  islands: number;
  steps: Steps;
  /** How many of the run's generations may have begun before another is finished. */
  mayBegin: number;
}

export interface CoevoComputeActivities {
  initialize(input: { run: string }): Promise<void>;
  outline(input: { run: string; finished: number }): Promise<Outline>;
  refine(input: { run: string; generation: number; island: number }): Promise<void>;
  updatePopulation(input: { run: string; generation: number; seconds: number }): Promise<GenerationResult>;
  conclude(input: { run: string; generations: number }): Promise<void>;
}

export interface CoevoChatActivities {
  propose(input: { run: string; generation: number; island: number }): Promise<void>;
  updateLibrary(input: { run: string; generation: number }): Promise<void>;
}

export function coevoHost(home: Home, { name, header, plan }: Run<CoevoPlan>, [gpu]: Gpu[]): Host {
  const script = `lib/searches/${header.kind}/search-process.js`;
  const count = Math.min(plan.search.islands, availableParallelism());
  const cores = new ServicePool(Array.from({ length: count }, () => new Service<SearchProcess>(script)));
  // One process asks the model for all islands, so that they share its batches, or its limit on calls in flight.
  const model = new Service<SearchProcess>(script, gpuArguments(gpu));
  return {
    activities: {
      compute: coevoComputeActivities(home, cores),
      ...(plan.llm && { chat: coevoChatActivities(home, model) }),
    },
    // A failure comes again with the first unit. A model of our own is loaded only once a unit needs it.
    warmUp() {
      const at = { ...home.address, run: name };
      cores.call('prepare', at, false).catch(() => undefined);
      if (plan.llm?.kind === 'server') model.call('prepare', at, true).catch(() => undefined);
    },
    close: async () => void (await Promise.all([cores.close(), model.close()])),
  };
}

export function coevoComputeActivities(
  { address, store, openedAt }: Home,
  cores: ServicePool<SearchProcess>,
): CoevoComputeActivities {
  const suspended = watchSuspensions();
  /** The seconds of suspension that earlier generations have left out of their time. */
  let leftOut = 0;
  return {
    initialize: activity(({ run }) => cores.call('begin', { ...address, run })),
    outline: activity(async ({ run: name, finished }) => {
      const run = await Run.open<CoevoPlan>(store, name);
      const { search } = run.plan;
      return { islands: search.islands, steps: stepsOf(search), mayBegin: await mayBeginAfter(run, finished) };
    }),
    refine: activity(({ run, ...place }) => cores.call('refine', { ...address, run }, place)),
    updatePopulation: activity(async ({ run, generation, seconds }) => {
      // A workflow's clock goes on while no worker is there, and while this one is suspended. Neither time counts.
      const passed = Math.min(seconds, (Date.now() - openedAt) / 1000);
      const asleep = Math.min(passed, Math.max(0, suspended() / 1000 - leftOut));
      const result = await cores.call('select', { ...address, run }, generation, passed - asleep);
      leftOut += asleep;
      return result;
    }),
    conclude: activity(({ run, generations }) => cores.call('conclude', { ...address, run }, generations)),
  };
}

export function coevoChatActivities({ address }: Home, model: Service<SearchProcess>): CoevoChatActivities {
  return {
    propose: activity(joined(({ run, ...place }) => model.call('propose', { ...address, run }, place))),
    updateLibrary: activity(
      joined(({ run, generation }) => model.call('updateLibrary', { ...address, run }, generation)),
    ),
  };
}

/** After a lost heartbeat, Temporal tries again while the first try still waits for replies. They must not be bought twice. */
function joined<Input>(work: (input: Input) => Promise<void>): (input: Input) => Promise<void> {
  const running = new Map<string, Promise<void>>();
  return (input) => {
    const key = JSON.stringify(input);
    const result = running.get(key) ?? work(input).finally(() => running.delete(key));
    running.set(key, result);
    return result;
  };
}
