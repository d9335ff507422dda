// What every kind of run keeps in the store. A search adds its own records beside these.
import { randomUUID } from 'node:crypto';
import type { DeviceSettings } from '../devices/settings.js';
import { InputError } from '../errors.js';
import { hint } from '../hint.js';
import { mapFiles } from '../promises.js';
import { numbered, Records } from './records.js';
import type { Store } from './store.js';

/** A run is `waiting` when it is on a cluster that has no worker for its next unit. */
export type RunStatus = 'running' | 'waiting' | 'paused' | 'failed' | 'cancelled' | 'completed';

export function isGoing({ status }: { status: RunStatus }): boolean {
  return status === 'running' || status === 'waiting';
}

export interface RunHeader<Plan> {
  /** Its name in lib/searches/registry.ts. */
  kind: string;
  /** Tells this run from a deleted one of the same name. */
  id: string;
  createdAt: string;
  /** How many generations it was started with. A run with 0 is saved whole, and this header is all of it. */
  generations: number;
  /** How many generations may begin after the oldest unfinished one. By default, none. */
  lag?: number;
  /** Its settings and the sizes of its units. */
  plan: Plan;
}

/** Written when a run is paused, cancelled or resumed, or fails. The last one holds. */
export interface RunEvent {
  generations: number;
  failure?: string;
  /** Tells whoever drives the run to stop. */
  isPaused?: boolean;
  /** How many generations were finished at the cancel. One that finishes later does not count. */
  cancelledAt?: number;
  /** The settings that a resume has replaced, such as a cap. */
  changes?: object;
  /** How many generations were finished when they were replaced. A stop at that point no longer holds. */
  changedAt?: number;
  /** The device that a resume has moved the run's model to. */
  device?: DeviceSettings;
}

/** A generation is finished once it has one of these, as its record `summary`. */
export interface GenerationSummary {
  /** Why the search ends here, if it ends early. */
  stop?: string;
  /** Why nothing could be searched so far. A run that ends here has failed. */
  fruitless?: string;
}

export interface RunState extends RunEvent, GenerationSummary {
  /** How many generations are finished. */
  finished: number;
  isComplete: boolean;
}

/** Safe as a folder's name on any system, and as part of a workflow id. */
const NAME = /^[A-Za-z0-9][\w.-]{0,99}(?<!\.)$/;
/** Enough to hide a bucket's latency, and far below a process's limit on open files. */
const READS_AT_ONCE = 32;

export class Run<Plan = unknown> {
  /** The last count of finished generations. Counting goes on from it, so following a long run stays cheap. */
  private finished?: number;

  private constructor(
    readonly name: string,
    readonly records: Records,
    readonly header: RunHeader<Plan>,
  ) {}

  get plan(): Plan {
    return this.header.plan;
  }

  static async names(store: Store): Promise<string[]> {
    const names = (await store.list('runs')).filter((name) => NAME.test(name));
    const entries = await Promise.all(names.map((name) => recordsOf(store, name).names()));
    return names.filter((_, index) => entries[index].length > 0);
  }

  static async open<Plan = unknown>(store: Store, name: string): Promise<Run<Plan>> {
    const records = recordsOf(store, name);
    if (NAME.test(name) && (await exists(records))) return new Run(name, records, await records.read('run'));
    const names = await Run.names(store);
    const others = names.length > 0 ? `Its runs include: ${names.slice(-20).join(', ')}.` : 'It has no runs.';
    const [place, way] = store.location
      ? [`The store ${store.location}`, 'Choose another with --store.']
      : ['This home', "Choose another home with --home, or a cluster's store with --store."];
    throw new InputError(`${place} has no run "${name}". ${others} ${way}`);
  }

  /** Refuses a name that cannot be used, so that no work is spent first. */
  static async checkName(store: Store, name: string): Promise<void> {
    if (!NAME.test(name)) {
      throw new InputError(
        `A run cannot be named "${name}". Use up to 100 letters, digits, dots, dashes and underscores.`,
      );
    }
    if (await exists(recordsOf(store, name))) throw taken(store, name);
  }

  /** Without a name, takes the first free one of `stem-1`, `stem-2` and so on. */
  static async create<Plan>(
    store: Store,
    { name, stem }: { name?: string; stem: string },
    contents: Pick<RunHeader<Plan>, 'kind' | 'generations' | 'lag' | 'plan'>,
  ): Promise<Run<Plan>> {
    if (name !== undefined) await Run.checkName(store, name);
    const header = { id: randomUUID(), createdAt: new Date().toISOString(), ...contents };
    for (let number = 1; ; number++) {
      const chosen = name ?? `${nameFrom(stem)}-${number}`;
      const records = recordsOf(store, chosen);
      if (!(await exists(records)) && (await records.create('run', header))) return new Run(chosen, records, header);
      if (name !== undefined) throw taken(store, name);
    }
  }

  generation(index: number): Records {
    return this.records.at(`generations/${numbered(index)}`);
  }

  /** What the run gives after so many generations. An extended run has one for each time it ended. */
  outcome(generations: number): Records {
    return this.records.at(`outcomes/${numbered(generations)}`);
  }

  /** Of the first `count` generations. */
  summaries<Summary extends GenerationSummary>(count: number): Promise<Summary[]> {
    return mapFiles(
      [...Array(count).keys()],
      (index) => this.generation(index).read<Summary>('summary'),
      READS_AT_ONCE,
    );
  }

  async state(): Promise<RunState> {
    if (this.header.generations === 0) return { generations: 0, finished: 0, isComplete: true };
    const event = await this.lastEvent();
    const finished = Math.min(await this.countFinished(), event.cancelledAt ?? Infinity);
    const mayStop = finished !== event.changedAt;
    const summary = finished > 0 ? await this.generation(finished - 1).read<GenerationSummary>('summary') : {};
    const stop = event.cancelledAt !== undefined ? 'it is being cancelled.' : mayStop ? summary.stop : undefined;
    const hasEnded = stop !== undefined || finished >= event.generations;
    const fruitless = hasEnded && event.cancelledAt === undefined ? summary.fruitless : undefined;
    if (fruitless) return { ...event, finished, stop, isComplete: false, fruitless, failure: fruitless };
    const isComplete = hasEnded && (await this.outcome(finished).find('result')) !== undefined;
    return { ...event, finished, stop, isComplete };
  }

  /** The state of a run whose result so far is wanted. One with no finished generation has none, and is refused. */
  async stateWithResult(): Promise<RunState> {
    const state = await this.state();
    if (state.finished > 0) return state;
    const resume = hint(this.records.store, `resume ${this.name}`);
    throw new InputError(`The run ${this.name} has finished no generation. Go on with "${resume}".`);
  }

  /** Records an event. It inherits the last event's fields, except for a failure or a pause. */
  async note(news: Partial<RunEvent>): Promise<void> {
    const events = this.records.at('events');
    for (;;) {
      // Numbered before it is read, so that an event which comes in between takes the number and is not lost.
      const name = numbered(Number((await events.names()).at(-1) ?? -1) + 1);
      const event = { ...(await this.lastEvent()), failure: undefined, isPaused: undefined, ...news };
      if (await events.create(name, event)) return;
    }
  }

  /** Ends an unfinished run at its last finished generation, and gives how many are finished. */
  async cancel(): Promise<number> {
    const { finished, isComplete, cancelledAt } = await this.state();
    if (!isComplete && cancelledAt === undefined) await this.note({ cancelledAt: finished });
    return finished;
  }

  private async countFinished(): Promise<number> {
    let count = this.finished ?? (await this.surelyFinished());
    while ((await this.generation(count).names()).includes('summary')) count++;
    return (this.finished = count);
  }

  /** How many generations must be finished for the last one to have begun. */
  private async surelyFinished(): Promise<number> {
    const begun = (await this.records.at('generations').names()).map(Number).filter(Number.isInteger);
    const finished = Math.max(0, (begun.at(-1) ?? 0) - (this.header.lag ?? 0));
    const gap = begun.findIndex((number, index) => number !== index && index < finished);
    // Reading it names what is missing.
    if (gap >= 0) await this.generation(gap).read('summary');
    return finished;
  }

  async lastEvent(): Promise<RunEvent> {
    const events = this.records.at('events');
    const name = (await events.names()).at(-1);
    return name ? events.read<RunEvent>(name) : { generations: this.header.generations };
  }
}

/** The nearest thing to some text that can be part of a run's name. */
export function nameFrom(text: string): string {
  const plain = text.normalize('NFD').replace(/\p{M}/gu, '');
  return (plain.match(/[A-Za-z0-9]+/g) ?? ['run']).join('-').slice(0, 40);
}

function recordsOf(store: Store, name: string): Records {
  return new Records(store, `runs/${name}`);
}

/** A run that has lost its first record still exists, so that the loss is named and no new run takes over the rest. */
async function exists(records: Records): Promise<boolean> {
  return (await records.names()).length > 0;
}

function taken(store: Store, name: string): InputError {
  return new InputError(
    `There is a run "${name}" already. Go on with "${hint(store, `resume ${name}`)}", or choose another --name.`,
  );
}
