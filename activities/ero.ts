import type { ModelWork } from '../lib/searches/evolve/work/model-work.js';
import type { EvolvePlan } from '../lib/searches/evolve/plan.js';
import { sample } from '../lib/searches/evolve/work/sample.js';
import type { Home } from '../lib/home.js';
import { Run } from '../lib/store/run.js';
import type { GenerationResult } from '../workflows/types.js';
import { activity } from './adapter.js';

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

export function eroComputeActivities({ store }: Home): EroComputeActivities {
  return {
    sample: activity(async ({ run, generation }) => {
      const { units } = await sample(await Run.open<EvolvePlan>(store, run), generation);
      return units.map(({ length }) => length);
    }),
  };
}

export function eroModelActivities(work: ModelWork): EroModelActivities {
  return {
    calibrate: activity(() => work.prepare()),
    evaluate: activity(({ generation, island, unit }) => work.evaluate(generation, island, unit)),
    aggregate: activity(async ({ generation }) => {
      const { champion, stop } = await work.aggregate(generation);
      return { best: champion.standing.score, stop };
    }),
    scoreWinner: activity(({ generations }) => work.finish(generations)),
  };
}
