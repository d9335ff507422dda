import type { Gpu } from '../lib/devices/gpu.js';
import type { Home } from '../lib/home.js';
import type { EvolveRun } from '../lib/searches/evolve/records.js';
import { lookingAhead } from '../lib/searches/evolve/work/look-ahead.js';
import { modelWork } from '../lib/searches/evolve/work/model-work.js';
import { sample } from '../lib/searches/evolve/work/sample.js';
import type { GenerationResult } from '../workflows/types.js';
import { activity, type Host } from './adapter.js';

export interface EroComputeActivities {
  /** Gives how many units each island has. */
  sample(input: { run: string; generation: number }): Promise<number[]>;
}

export interface EroModelActivities {
  calibrate(input: { run: string }): Promise<void>;
  evaluate(input: { run: string; generation: number; island: number; unit: number }): Promise<void>;
  aggregate(input: { run: string; generation: number }): Promise<GenerationResult>;
  scoreWinner(input: { run: string; generations: number }): Promise<void>;
}

export function eroHost(home: Home, run: EvolveRun, gpus: Gpu[]): Host {
  const direct = modelWork(home, run, gpus);
  const work = home.store.location === undefined ? lookingAhead(direct, run) : direct;
  const compute: EroComputeActivities = {
    sample: activity(async ({ generation }) => (await sample(run, generation)).units.map(({ length }) => length)),
  };
  const model: EroModelActivities = {
    calibrate: activity(() => work.prepare()),
    evaluate: activity(({ generation, island, unit }) => work.evaluate(generation, island, unit)),
    aggregate: activity(async ({ generation }) => {
      const { champion, stop } = await work.aggregate(generation);
      return { best: champion.standing.score, stop };
    }),
    scoreWinner: activity(({ generations }) => work.finish(generations)),
  };
  return {
    activities: { compute, model },
    // If this fails, so does the first activity, which reports it.
    warmUp: () => void work.prepare().catch(() => undefined),
    close: work.close,
  };
}
