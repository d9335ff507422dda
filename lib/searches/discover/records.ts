import type { Origin } from '../../coevo/population.js';
import type { Headline } from '../../coevo/run/process.js';
import type { Run } from '../../store/run.js';
import type { DiscoverPlan } from './plan.js';

export type DiscoverRun = Run<DiscoverPlan>;

/** So much of a leader's text goes to Temporal, whose history holds only small summaries. */
export const LEADER_CHARACTERS = 1000;

/** The candidate with the best score so far. Its error is on the training rows. */
export interface Leader {
  expression: string;
  nmse: number;
  complexity: number;
  origin: Origin;
}

export const headlineOf = ({ nmse, complexity, expression }: Leader): Headline => ({
  standing: `training NMSE ${nmse.toPrecision(3)} at size ${complexity}`,
  leader: expression.slice(0, LEADER_CHARACTERS),
});
