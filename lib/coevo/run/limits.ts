// Limits are checked before a generation begins, and count those that are open. So they only choose where a run stops.
import type { Servers } from '../../chat/endpoints.js';
import { dollars } from '../../chat/price.js';
import { OPEN_ENDED } from '../../progress.js';
import { capReached, mostCallsPerGeneration, type Caps } from '../caps.js';
import type { GenerationSummary } from '../generation.js';
import { lagOf, mostOpenAfter } from '../lag.js';
import type { CoevoSettings } from '../settings.js';
import { DEFAULT_PATIENCE, DEFAULT_TIME, secondsOf, type Length } from './settings.js';

export interface Limits extends Caps, Length {
  generations: number;
  /** Takes the place of `patience` while the leader leaves nothing to explain. */
  settledPatience?: number;
  /** These two are kept by the gate before each call. */
  maxCost?: number;
  targetScore?: number;
}

/** The part of a plan that `resume` can replace. */
export interface Terms {
  limits: Limits;
  server?: Servers;
}

/** The limit that has shut the gate. */
export interface Shut extends Pick<Limits, 'maxCost' | 'targetScore'> {
  /** In US dollars: what was paid, and what is held back for calls without a reply. */
  spent?: number;
  reserved?: number;
  /** The run ends with this generation, since no later one has made a call. */
  lastGeneration: number;
}

/** What the limits are checked against. */
export interface TimedSummary extends GenerationSummary {
  /** The last generation to improve by more than its problem's tolerance, and the merit that it reached. */
  lastGain: { generation: number; merit: number | null };
  /** Whether the leader leaves only noise, so that little is left to gain. */
  settled?: boolean;
  shut?: Shut;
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

/** Why `count` more generations must not follow `last`, if they must not. Each is taken to bring no gain. */
export function limitReached(
  settings: CoevoSettings,
  limits: Limits,
  last: TimedSummary,
  count: number = 1,
): string | undefined {
  const { maxTime, patience = Infinity, settledPatience = Infinity } = limits;
  const shut = whyShut(limits, last);
  if (shut) return shut;
  const stale = last.generation - last.lastGain.generation;
  if (last.settled && stale + count > settledPatience)
    return `the best equation leaves only noise, and the last ${stale} generations brought no gain.`;
  if (stale + count > patience)
    return `the last ${stale} generation${stale === 1 ? '' : 's'} brought no gain (--patience ${patience}).`;
  if (maxTime !== undefined && last.totalSeconds + count * paceOf(settings, last) > secondsOf(maxTime)) {
    return `another generation would pass --max-time ${maxTime}.`;
  }
  return capReached(settings, limits, last, count);
}

/** How many generations may be open at once after `last`, so that no limit is passed when all of them have finished. */
export function roomAfter(settings: CoevoSettings, limits: Limits, last: TimedSummary | undefined): number {
  const most = mostOpenAfter(settings, last ? last.generation + 1 : 0);
  if (!last) {
    // Only the first generation can show what one takes.
    if (limits.maxTime !== undefined || limits.maxTotalTokens !== undefined) return 1;
    return Math.min(most, Math.floor(limits.maxCalls / mostCallsPerGeneration(settings)) || 1);
  }
  let room = 0;
  while (room < most && limitReached(settings, limits, last, room + 1) === undefined) room++;
  return room;
}

/** The seconds that a generation is expected to add. Ones that overlap may finish together, so the last can mislead. */
function paceOf(settings: CoevoSettings, { generation, seconds, totalSeconds }: TimedSummary): number {
  return lagOf(settings) === 0 ? seconds : Math.max(seconds, totalSeconds / (generation + 1));
}

/** Undefined if the gate was open, or if `resume` has since replaced the limit that shut it. */
export function whyShut({ maxCost, targetScore }: Limits, { shut, totals }: TimedSummary): string | undefined {
  if (targetScore !== undefined && targetScore === shut?.targetScore) {
    return `${totals.calls > 0 ? 'a candidate' : 'the starting program'} meets --target-score ${targetScore}.`;
  }
  if (maxCost === undefined || maxCost !== shut?.maxCost) return undefined;
  const lost = shut.reserved ? `, up to ${dollars(shut.reserved)} more on lost calls` : '';
  return `${dollars(shut.spent!)} is spent${lost}, and another call could pass --max-cost ${maxCost}.`;
}
