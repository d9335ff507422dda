// What users are told of any run of CoEvo, read from its records alone.
import { OPEN_ENDED, type RunProgress } from '../../progress.js';
import type { RunState, RunStatus } from '../../store/run.js';
import { allAdvice, type Advice } from '../advice.js';
import { mostCallsPerGeneration } from '../caps.js';
import { NO_TOTALS, type Totals } from '../state.js';
import type { Limits } from './limits.js';
import { summaryAfter, termsOf, type CoevoRun, type RunSummary } from './records.js';
import { secondsOf } from './settings.js';

export interface CoevoResult<Leader> {
  run: string;
  status: RunStatus;
  /** Why the run failed, or stopped early. */
  reason: string | null;
  /** The leader after each generation. Null while nothing is valid. */
  generations: (Leader | null)[];
  model: string | null;
  /** Why the model gave no valid proposal, where the numeric search found the result without it. */
  modelFault: string | null;
  totals: Totals;
  /** In the library. */
  ideas: number;
  /** Given with `steer`, oldest first. */
  advice: Advice[];
  limits: Limits;
  notes: string[];
}

export async function coevoResult<Leader>(
  run: CoevoRun,
  state: RunState,
  status: RunStatus,
): Promise<CoevoResult<Leader>> {
  const summaries = await run.summaries<RunSummary<Leader>>(state.finished);
  const last = summaries.at(-1);
  return {
    run: run.name,
    status,
    reason: (status === 'failed' ? state.failure : state.stop) ?? null,
    generations: summaries.map(({ leader }) => leader),
    model: modelOf(run, state),
    modelFault: (!last?.fruitless && last?.modelFault) || null,
    totals: last?.totals ?? NO_TOTALS,
    ideas: last?.ideas ?? run.plan.ideas.length,
    advice: await allAdvice(run.records),
    limits: termsOf(run, state).limits,
    notes: run.plan.notes,
  };
}

/** `ending` names the stage that follows the last generation. */
export async function coevoProgress<Leader>(
  run: CoevoRun,
  state: RunState,
  ending: string,
  describe: (leader: Leader) => string,
): Promise<RunProgress> {
  const { finished, generations, stop } = state;
  const { maxTime } = termsOf(run, state).limits;
  const { leader, totals, totalSeconds = 0 } = (await summaryAfter<Leader>(run, finished)) ?? {};
  const best = [
    leader && describe(leader),
    totals?.calls && `${totals.valid} of ${totals.proposals} proposals valid, ${totals.new} new`,
  ];
  return {
    run: run.name,
    stage: stop !== undefined || finished >= generations ? ending : undefined,
    done: finished,
    generations,
    time: maxTime === undefined ? undefined : { spent: totalSeconds, allowed: secondsOf(maxTime) },
    unit: 'calls',
    perGeneration: totals ? totals.calls / finished : 0,
    best: best.filter(Boolean).join(', '),
  };
}

/** `ownEnd` is a way for the search to end that only its problem knows. */
export async function coevoNotes(run: CoevoRun, ownEnd?: string): Promise<string[]> {
  const state = await run.state();
  const { limits, server } = termsOf(run, state);
  const { generations, maxTime, patience, maxCalls, maxTotalTokens } = limits;
  const model = modelOf(run, state);
  const ends = [
    generations < OPEN_ENDED && `after generation ${generations}`,
    maxTime && `within ${maxTime}`,
    patience && `after ${patience} generations with no gain`,
    ownEnd,
  ];
  return [
    ...run.plan.notes,
    model
      ? `Model: ${model}, ${server ? `at ${server.baseUrl}` : 'on this machine'}. ` +
        `Cap: ${maxCalls} calls in all (--max-calls)${maxTotalTokens ? ` and ${maxTotalTokens} tokens` : ''}; ` +
        `a generation makes up to ${mostCallsPerGeneration(run.plan.search)}.`
      : 'No model is named, so the numeric search runs alone.',
    `The search stops ${ends.filter(Boolean).join(', or ')}.`,
  ];
}

function modelOf(run: CoevoRun, state: RunState): string | null {
  const { llm } = run.plan;
  return llm?.kind === 'local' ? llm.source.id : (termsOf(run, state).server?.model ?? null);
}
