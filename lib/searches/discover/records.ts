import type { Origin } from '../../coevo/population.js';
import type { Run } from '../../store/run.js';
import type { DiscoverPlan } from './plan.js';

export type DiscoverRun = Run<DiscoverPlan>;

/** The candidate with the best score so far. Its error is on the training rows. */
export interface Leader {
  expression: string;
  nmse: number;
  complexity: number;
  origin: Origin;
}
