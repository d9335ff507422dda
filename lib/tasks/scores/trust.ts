// Others can write to a cluster's store, so a command runs a score that a run there names only if it was named here first.
import { join } from 'node:path';
import { recall, remember } from '../../cache.js';
import { shortHash } from '../../hash.js';
import type { Home } from '../../home.js';
import { ownScores, type ScoreSpec } from './scores.js';

export async function trustScore(home: Home, score: ScoreSpec): Promise<void> {
  if (!(await isTrusted(home, score))) await remember(markOf(home, score), true);
}

export async function isTrusted(home: Home, score: ScoreSpec): Promise<boolean> {
  return (
    home.store.location === undefined || ownScores(score).length === 0 || (await recall(markOf(home, score))) === true
  );
}

function markOf({ folder }: Home, score: ScoreSpec): string {
  return join(folder, 'trusted-scores', shortHash(JSON.stringify(score)));
}
