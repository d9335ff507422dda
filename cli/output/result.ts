import type { RunResult } from '../../workers/searches.js';
import { describeDiscovery } from './discovery.js';
import { describeEvolution } from './evolution.js';
import { describeImprovement } from './improvement.js';
import { describeScore } from './score.js';

export function describeResult(result: RunResult): string {
  if (result.kind === 'score') return describeScore(result);
  if (result.kind === 'improve') return describeImprovement(result);
  return result.kind === 'evolve' ? describeEvolution(result) : describeDiscovery(result);
}

/** A command that was to finish a run has failed if the run is paused, too. */
export function isUnfinished({ status }: RunResult): boolean {
  return status !== 'completed';
}
