// A generation may begin before the last has ended. It then sees the search as it stood `lag` generations earlier,
// whenever it really begins, so the result does not depend on when replies arrive.
import type { CoevoSettings } from './settings.js';

/** The slowest reply takes about twice the mean, so this many times `concurrency` must wait behind a generation's last call. */
const CALLS_BEHIND = 2;
/** More would leave a search of ordinary length few rounds in which to build on its gains. */
const MOST_BY_DEFAULT = 8;

/** The gate shut before an open generation's first call. It stores nothing, and a run that is resumed begins it afresh. */
export class NotBegun extends Error {}

export function lagOf({ lag = 0 }: CoevoSettings): number {
  return lag;
}

/**
 * How many finished generations that one sees. Nothing that it does may depend on a later one. It is at least half of
 * those before it, since the first gains are the largest, and a short run must build on them too. For the same reason,
 * no more generations work from the start alone than the lag, which is as many as it takes to fill the slots.
 */
export function seenBy(settings: CoevoSettings, generation: number): number {
  const lag = lagOf(settings);
  return Math.max(Math.floor(generation / 2), generation - lag, Math.min(1, generation, generation + 1 - lag));
}

/** How many generations can be open once so many have finished. */
export function mostOpenAfter(settings: CoevoSettings, finished: number): number {
  let open = 1;
  while (seenBy(settings, finished + open) <= finished) open++;
  return open;
}

/** An older generation's calls go first, since the later ones cannot close before it. */
export function priorityOf(generation: number): number {
  return -generation;
}

/** The least lag that keeps so many calls in flight. */
export function lagToFill({ islands, samples }: CoevoSettings, concurrency: number): number {
  return Math.min(MOST_BY_DEFAULT, Math.ceil((CALLS_BEHIND * concurrency) / (islands * samples)));
}
