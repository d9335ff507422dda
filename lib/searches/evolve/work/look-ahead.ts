// Keeps a local run's model processes busy while Temporal passes from one unit or generation to the next.
//
// Units are recorded and return their record, so one that was begun early is simply found by its activity.
// This never gets more than one generation ahead of the workflow. On a cluster it would repeat other workers' units.
import pLimit from 'p-limit';
import type { EroSummary, EvolveRun } from '../records.js';
import type { ModelWork } from './model-work.js';
import { sample, unitName } from './sample.js';

/** Preparing counts as the generation before the first. */
const PREPARING = -1;

export function lookingAhead(work: ModelWork, run: EvolveRun): ModelWork {
  const begun = new Map<number, Map<string, Promise<unknown>>>();
  let reached = -Infinity;

  /** A call that fails is forgotten, so that its activity tries again and reports the failure. */
  function once<T>(generation: number, name: string, call: () => Promise<T>): Promise<T> {
    const calls = begun.get(generation) ?? new Map<string, Promise<unknown>>();
    begun.set(generation, calls);
    if (!calls.has(name)) {
      calls.set(name, call());
      calls.get(name)!.catch(() => calls.delete(name));
    }
    return calls.get(name) as Promise<T>;
  }
  const prepare = (): Promise<void> => once(PREPARING, 'prepare', () => work.prepare());
  const evaluate = (generation: number, island: number, unit: number): Promise<void> =>
    once(generation, unitName(island, unit), () => work.evaluate(generation, island, unit));
  const aggregate = (generation: number): Promise<EroSummary> =>
    once(generation, 'summary', () => work.aggregate(generation));

  async function evaluateAll(generation: number): Promise<void> {
    const { units } = await sample(run, generation);
    // Few wait at a time, and none after a failure, so that the retry of a unit is not queued behind a whole generation.
    const limit = pLimit(work.width + 1);
    const all = units.flatMap((own, island) => own.map((_, unit) => limit(() => evaluate(generation, island, unit))));
    await Promise.all(all).finally(() => limit.clearQueue());
  }

  /** Finishes the generation that the workflow has reached, and evaluates the next. */
  async function advance(generation: number): Promise<void> {
    if (generation <= reached) return;
    begun.delete(reached);
    reached = generation;
    await (generation === PREPARING ? prepare() : evaluateAll(generation).then(() => aggregate(generation)));
    const { finished, generations, stop } = await run.state();
    if (stop === undefined && finished === generation + 1 && finished < generations) await evaluateAll(finished);
  }

  return {
    ...work,
    aggregate,
    prepare() {
      advance(PREPARING).catch(() => undefined);
      return prepare();
    },
    evaluate(generation, island, unit) {
      advance(generation).catch(() => undefined);
      return evaluate(generation, island, unit);
    },
  };
}
