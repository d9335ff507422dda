import type { Place } from '../../lib/hint.js';
import type { RunResult } from '../../workers/searches.js';
import { describeDiscovery } from './discovery.js';
import { describeEvolution } from './evolution.js';
import { describeImprovement } from './improvement.js';
import { describeScore } from './score.js';

export function describeResult(result: RunResult, place: Place): string {
  if (result.kind === 'score') return describeScore(result, place);
  if (result.kind === 'improve') return describeImprovement(result, place);
  return result.kind === 'evolve' ? describeEvolution(result, place) : describeDiscovery(result, place);
}

/** A command that was to finish a run has failed if the run is paused, too. */
export function isUnfinished({ status }: RunResult): boolean {
  return status !== 'completed';
}
