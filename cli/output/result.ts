import type { RunResult } from '../../workers/searches.js';
import { describeDiscovery } from './discovery.js';
import { describeEvolution } from './evolution.js';
import { describeScore } from './score.js';
import { isGoing } from './status.js';

export function describeResult(result: RunResult): string {
  if (result.kind === 'score') return describeScore(result);
  return result.kind === 'evolve' ? describeEvolution(result) : describeDiscovery(result);
}

/** A command that was to finish a run has failed if the run is paused, too. One that detached leaves it going. */
export function isUnfinished({ status }: RunResult): boolean {
  return status !== 'completed' && !isGoing(status);
}
