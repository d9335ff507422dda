// Limits are checked between generations, so they only choose where a run stops.
import { OPEN_ENDED } from '../../progress.js';
import { capReached, type Caps } from '../caps.js';
import type { GenerationSummary } from '../generation.js';
import type { CoevoSettings } from '../settings.js';
import { DEFAULT_PATIENCE, DEFAULT_TIME, secondsOf, type Length } from './settings.js';

export interface Limits extends Caps, Length {
  generations: number;
  /** Takes the place of `patience` while the leader leaves nothing to explain. */
  settledPatience?: number;
}

/** What the limits are checked against. */
export interface TimedSummary extends GenerationSummary {
  /** The last generation to improve by more than its problem's tolerance, and the merit that it reached. */
  lastGain: { generation: number; merit: number | null };
  /** Whether the leader leaves only noise, so that little is left to gain. */
  settled?: boolean;
  seconds: number;
  totalSeconds: number;
}

/** Whoever names a count of generations gets them all. Otherwise time ends the search, or a long lack of gains. */
export function withDefaults({ generations, maxTime, patience }: Length, hasModel: boolean): Omit<Limits, keyof Caps> {
  if (generations !== undefined) return { generations, maxTime, patience };
  return {
    generations: OPEN_ENDED,
    maxTime: maxTime ?? DEFAULT_TIME[hasModel ? 'model' : 'numeric'],
    patience: patience ?? DEFAULT_PATIENCE[maxTime === undefined ? 'untimed' : 'timed'],
  };
}

/** Why the generation after `last` must not start, if it must not. It is taken to last as long as the one before. */
export function limitReached(settings: CoevoSettings, limits: Limits, last: TimedSummary): string | undefined {
  const { maxTime, patience = Infinity, settledPatience = Infinity } = limits;
  const stale = last.generation - last.lastGain.generation;
  if (last.settled && stale >= settledPatience)
    return `the best equation leaves only noise, and the last ${stale} generations brought no gain.`;
  if (stale >= patience)
    return `the last ${stale} generation${stale === 1 ? '' : 's'} brought no gain (--patience ${patience}).`;
  if (maxTime !== undefined && last.totalSeconds + last.seconds > secondsOf(maxTime)) {
    return `another generation would pass --max-time ${maxTime}.`;
  }
  return capReached(settings, limits, last);
}
