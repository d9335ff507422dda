// The records of a `discover` run, beside those that CoEvo keeps.
import type { ChatSettings } from '../chat/settings.js';
import type { GenerationSummary } from '../coevo/generation.js';
import type { Origin } from '../coevo/population.js';
import type { Run, RunState } from '../store/run.js';
import type { Limits } from './limits.js';
import type { DiscoverPlan } from './plan.js';

export type DiscoverRun = Run<DiscoverPlan>;

/** The candidate with the best score so far. Its error is on the training rows. */
export interface Leader {
  expression: string;
  nmse: number;
  complexity: number;
  origin: Origin;
}

/** `generations/G/summary` */
export interface DiscoverSummary extends GenerationSummary {
  leader: Leader | null;
  /** Whether an equation leaves only rounding error. */
  exact: boolean;
  /** The last generation to improve by more than a trifle, and on what. */
  lastGain: { generation: number; merit: number | null };
  seconds: number;
  totalSeconds: number;
  stop?: string;
}

/** The part of a plan that `resume` can replace. */
export interface Terms {
  limits: Limits;
  server?: ChatSettings;
}

export function termsOf({ plan }: DiscoverRun, { changes }: RunState): Terms {
  return { limits: plan.limits, server: plan.llm?.kind === 'server' ? plan.llm.settings : undefined, ...changes };
}

/** Of the last of so many finished generations. */
export async function summaryAfter(run: DiscoverRun, generations: number): Promise<DiscoverSummary | undefined> {
  return generations > 0 ? run.generation(generations - 1).read('summary') : undefined;
}
