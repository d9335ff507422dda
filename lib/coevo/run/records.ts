// What a run keeps beside the search's own records: a summary of each generation, and the terms that `resume` replaced.
import { countReplies } from '../../chat/recording.js';
import type { Run, RunEvent } from '../../store/run.js';
import { aggregate } from '../generation.js';
import { mostOpenAfter } from '../lag.js';
import type { Candidate } from '../population.js';
import { resultAfter } from '../results.js';
import { shutGate } from '../spending/standing.js';
import { islandRecords } from '../state.js';
import { isAlwaysCutOff, whyFruitless } from './fruitless.js';
import { limitReached, roomAfter, whyShut, type Limits, type Terms, type TimedSummary } from './limits.js';
import type { CoevoPlan } from './plan.js';

export type CoevoRun = Run<CoevoPlan>;

/** `generations/G/summary` */
export interface RunSummary<Leader = unknown> extends TimedSummary {
  /** The best so far, as users are told of it. */
  leader: Leader | null;
  /** Whether nothing better can be found. */
  exact: boolean;
  /** How many of the run's generations may have begun by now. Their replies may be paid for, so the run finishes them. */
  mayBegin?: number;
  stop?: string;
  /** Why the model has given no valid proposal so far. */
  modelFault?: string;
  /** The same, if the refiner has given nothing either. */
  fruitless?: string;
}

/** What a problem makes of a generation's survivors. */
export interface Standing<Leader> {
  leader: Leader | null;
  /** The figure by which gains are judged. Higher is better. */
  merit: number | null;
  /** A rise in merit of up to this does not count as a gain. */
  tolerance: number;
  /** Why nothing better can be found, if that is so. */
  solved?: string;
  settled?: TimedSummary['settled'];
}

export function termsOf({ plan }: CoevoRun, { changes }: RunEvent): Terms {
  return { limits: plan.limits, server: plan.llm?.kind === 'server' ? plan.llm.settings : undefined, ...changes };
}

/** Of the last of so many finished generations. */
export async function summaryAfter<Leader>(
  run: CoevoRun,
  generations: number,
): Promise<RunSummary<Leader> | undefined> {
  return generations > 0 ? run.generation(generations - 1).read('summary') : undefined;
}

/** The replies that were bought for generations which have not finished, and so are in no total yet. */
export async function pendingReplies(run: CoevoRun, finished: number): Promise<number> {
  const { search, llm } = run.plan;
  let count = 0;
  for (let ahead = 0; llm && ahead < mostOpenAfter(search, finished); ahead++) {
    const generation = finished + ahead;
    const islands = Array.from({ length: search.islands }, (_, island) =>
      islandRecords(run.records, { generation, island }),
    );
    for (const unit of [run.generation(generation), ...islands]) count += await countReplies(unit.at('replies'));
  }
  return count;
}

/** How many generations after the finished ones may have begun, and so must be finished under any new limits. */
export function openAfter({ plan }: CoevoRun, last: RunSummary | undefined): number {
  if (!last) return roomAfter(plan.search, plan.limits, undefined);
  return (last.mayBegin ?? last.generation + 1) - (last.generation + 1);
}

/** How many of its generations may have begun, in a run that goes on after so many finished ones. */
export async function mayBeginAfter(run: CoevoRun, finished: number): Promise<number> {
  const { limits } = termsOf(run, await run.lastEvent());
  return mayBeginUnder(run, limits, await summaryAfter(run, finished));
}

function mayBeginUnder(run: CoevoRun, limits: Limits, last: RunSummary | undefined): number {
  const finished = last ? last.generation + 1 : 0;
  const room = last && (last.exact || isHopeless(run, last)) ? 0 : roomAfter(run.plan.search, limits, last);
  return Math.min(limits.generations, finished + Math.max(room, openAfter(run, last)));
}

function isHopeless(run: CoevoRun, { fruitless, totals }: RunSummary): boolean {
  return fruitless !== undefined && isAlwaysCutOff(run, totals);
}

/** Closes a generation that took so many seconds, and decides how many may follow. */
export function closeGeneration<Solution, Leader>(
  run: CoevoRun,
  generation: number,
  seconds: number,
  standingOf: (ranked: Candidate<Solution>[]) => Standing<Leader>,
): Promise<RunSummary<Leader>> {
  const settings = run.plan.search;
  return run.generation(generation).once<RunSummary<Leader>>('summary', async () => {
    const merged = await aggregate({ settings, records: run.records }, generation);
    const { candidates } = await resultAfter<Solution>(run.records, generation + 1);
    const { leader, merit, tolerance, solved, settled } = standingOf(candidates);
    const before = await summaryAfter(run, generation);
    const gained = merit !== null && merit > (before?.lastGain.merit ?? -Infinity) + tolerance;
    const event = await run.lastEvent();
    const terms = termsOf(run, event);
    const shut = await shutGate(run, terms, event, generation);
    // A generation that the gate left empty does not try the patience of a run that is resumed.
    const wasIdle = shut !== undefined && merged.totals.proposals === before?.totals.proposals;
    const modelFault = await whyFruitless(run, generation, merged.totals, shut);
    const summary: RunSummary<Leader> = {
      ...merged,
      leader,
      exact: solved !== undefined,
      settled,
      shut,
      lastGain:
        before && !gained
          ? { ...before.lastGain, generation: before.lastGain.generation + Number(wasIdle) }
          : { generation, merit },
      seconds,
      totalSeconds: (before?.totalSeconds ?? 0) + seconds,
      modelFault,
      fruitless: merged.totals.refined === 0 && solved === undefined ? modelFault : undefined,
    };
    const { limits } = terms;
    const allowed = Math.max(generation + 1, mayBeginUnder(run, limits, before));
    const begun = shut ? Math.min(allowed, shut.lastGeneration + 1) : allowed;
    const mayBegin = Math.max(generation + 1, mayBeginUnder(run, limits, { ...summary, mayBegin: begun }));
    if (mayBegin > generation + 1) return { ...summary, mayBegin };
    const isLast = generation + 1 >= limits.generations;
    const hopeless = isHopeless(run, summary) ? 'every reply was cut off.' : undefined;
    const stop =
      solved ??
      whyShut(limits, summary) ??
      (isLast ? undefined : (hopeless ?? limitReached(settings, limits, summary)));
    return { ...summary, mayBegin, stop };
  });
}
