// What users are told of any run of CoEvo, read from its records alone.
import { endpointsOf } from '../../chat/endpoints.js';
import { dollars } from '../../chat/price.js';
import { OPEN_ENDED, type RunProgress } from '../../progress.js';
import { sum } from '../../statistics.js';
import type { RunState, RunStatus } from '../../store/run.js';
import { allAdvice, type Advice } from '../advice.js';
import { mostCallsPerGeneration } from '../caps.js';
import { reservedIn, unknownCost } from '../spending/account.js';
import { accountOf, modelsOf, spendingOf, type ModelSpending } from '../spending/standing.js';
import { lagOf } from '../lag.js';
import { NO_TOTALS, type Totals } from '../state.js';
import { totalCost } from '../usage.js';
import type { Limits } from './limits.js';
import { pendingReplies, summaryAfter, termsOf, type CoevoRun, type RunSummary } from './records.js';
import { secondsOf } from './settings.js';

export interface Spending {
  /** In US dollars. Null if that of any model that was called is unknown, or if none was. */
  cost: number | null;
  /** What `maxCost` holds back for calls that are in flight or were lost. */
  reserved: number;
  /** The calls that asked for code. Null for a run that began before they were counted. */
  codeCalls: number | null;
  models: ModelSpending[];
}

export interface CoevoResult<Leader> {
  run: string;
  status: RunStatus;
  /** Why the run failed, or stopped early. */
  reason: string | null;
  /** The leader after each generation. Null while nothing is valid. */
  generations: (Leader | null)[];
  /** The names of several are joined by commas. */
  model: string | null;
  spending: Spending;
  /** Whether the run failed because its cap on cost cannot be kept. */
  isRefused: boolean;
  /** Why the model gave no valid proposal, where the numeric search found the result without it. */
  modelFault: string | null;
  totals: Totals;
  /** Stored for generations that have not finished. They are not in `totals`, and a resume uses them. */
  pendingReplies: number;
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
    // Each model's part is in `spending`.
    totals: { ...(last?.totals ?? NO_TOTALS), models: undefined },
    ...(await spendingAfter(run, state, last?.totals)),
    pendingReplies: await pendingReplies(run, state.finished),
    ideas: last?.ideas ?? run.plan.ideas.length,
    advice: await allAdvice(run.records),
    limits: termsOf(run, state).limits,
    notes: run.plan.notes,
  };
}

async function spendingAfter(
  run: CoevoRun,
  state: RunState,
  totals: Totals = NO_TOTALS,
): Promise<Pick<CoevoResult<unknown>, 'spending' | 'isRefused'>> {
  const terms = termsOf(run, state);
  const account = await accountOf(run, terms).read();
  const models = spendingOf(run.plan, terms, totals, account);
  const called = models.filter(
    ({ model, calls }) => calls > 0 || account.models.some((entry) => entry.model === model && entry.densest),
  );
  const isCounted = models.every(({ codeCalls }) => codeCalls !== null);
  return {
    spending: {
      cost: called.length > 0 ? totalCost(called) : null,
      reserved: reservedIn(account),
      codeCalls: isCounted ? sum(models.map(({ codeCalls }) => codeCalls!)) : null,
      models,
    },
    isRefused: state.failure !== undefined && unknownCost(terms, account) !== undefined,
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
  const { maxTime, maxCost } = termsOf(run, state).limits;
  const { leader, totals, totalSeconds = 0 } = (await summaryAfter<Leader>(run, finished)) ?? {};
  const { cost, models } = (await spendingAfter(run, state, totals)).spending;
  const best = [
    leader && describe(leader),
    totals?.calls && `${totals.valid} of ${totals.proposals} proposals valid, ${totals.new} new`,
    cost !== null && `${dollars(cost)}${maxCost === undefined ? '' : ` of ${dollars(maxCost)}`} spent`,
    totals?.calls && models.length > 1 && `calls by model ${models.map(({ calls }) => calls).join(' + ')}`,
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

/** `ownEnd` is a way for the search to end that only its problem knows, and `settled` is when it has little left to gain. */
export async function coevoNotes(run: CoevoRun, ownEnd?: string, settled?: string): Promise<string[]> {
  const state = await run.state();
  const { limits, server } = termsOf(run, state);
  const { generations, maxTime, patience, maxCalls, maxTotalTokens, maxCost, targetScore } = limits;
  const model = modelOf(run, state);
  const hosted = endpointsOf(server).map(({ model, baseUrl }) => `${model}, at ${baseUrl}`);
  const lag = lagOf(run.plan.search);
  const ends = [
    generations < OPEN_ENDED && `after generation ${generations}`,
    maxTime && `within ${maxTime}`,
    patience && `after ${patience} generations with no gain`,
    settled && limits.settledPatience && `after ${limits.settledPatience} once ${settled}`,
    targetScore !== undefined && `at a confirmed score of ${targetScore}`,
    maxCost && `before it spends over ${dollars(maxCost)}`,
    ownEnd,
  ];
  return [
    ...run.plan.notes,
    model
      ? `${hosted.length > 1 ? 'Models' : 'Model'}: ${hosted.join('; ') || `${model}, on this machine`}. ` +
        `Cap: ${maxCalls} calls in all (--max-calls)${maxTotalTokens ? ` and ${maxTotalTokens} tokens` : ''}; ` +
        `a generation makes up to ${mostCallsPerGeneration(run.plan.search)}` +
        (lag > 0 ? `, and up to ${lag + 1} are open at once (--lag ${lag}).` : '.')
      : 'No model is named, so the numeric search runs alone.',
    `The search stops ${ends.filter(Boolean).join(', or ')}.`,
  ];
}

function modelOf(run: CoevoRun, state: RunState): string | null {
  return (
    modelsOf(run.plan, termsOf(run, state))
      .map(({ name }) => name)
      .join(', ') || null
  );
}
