// What `resume` may change in a run: its limits, and how its server is reached.
import { endpointsOf, listOf, pairEndpoints, serversOf } from '../../chat/endpoints.js';
import { InputError } from '../../errors.js';
import type { RunEvent, RunState } from '../../store/run.js';
import { capReached, checkCaps, mostCallsPerGeneration } from '../caps.js';
import { unknownCost } from '../spending/account.js';
import { accountOf, meetsTarget } from '../spending/standing.js';
import { checkServers } from './plan.js';
import { limitReached, withDefaults, type Terms } from './limits.js';
import { openAfter, summaryAfter, termsOf, type CoevoRun } from './records.js';
import { askedBy, type Resumable } from './settings.js';

export async function changeRun(run: CoevoRun, state: RunState, given: Resumable): Promise<Partial<RunEvent>> {
  const { generations, maxTime, patience, maxCalls, maxTotalTokens, maxCost, targetScore, llm, ...connection } = given;
  const old = termsOf(run, state);
  const length = { generations, maxTime, patience };
  // A new length replaces the old one whole, or else an old time limit would refuse a new total. A cap on spending stays.
  const isNewLength = Object.values(length).some((value) => value !== undefined);
  const limits = {
    ...old.limits,
    ...(isNewLength && { ...withDefaults(length, run.plan.llm !== null), settledPatience: undefined }),
    maxCalls: maxCalls ?? old.limits.maxCalls,
    maxTotalTokens: maxTotalTokens ?? old.limits.maxTotalTokens,
    maxCost: maxCost ?? old.limits.maxCost,
    targetScore: targetScore ?? old.limits.targetScore,
  };
  const last = await summaryAfter(run, state.finished);
  // Generations that have begun are finished first.
  const open = Math.min(openAfter(run, last), limits.generations - state.finished);
  checkCaps(run.plan.search, limits);
  const promised = (last?.totals.calls ?? 0) + open * mostCallsPerGeneration(run.plan.search);
  if (open > 0 && limits.maxCalls < Math.min(old.limits.maxCalls, promised)) {
    throw new InputError(
      `With the generations that have begun, ${run.name} can reach ${promised} calls, and the cap is ${limits.maxCalls}. Raise --max-calls.`,
    );
  }

  if (llm && askedBy(llm) !== 'server') {
    throw new InputError(
      `${run.name} uses a server, so --llm cannot become ${listOf(llm)[0]}. Start a new run with it.`,
    );
  }
  const server =
    old.server && serversOf({ ...old.server, ...connection }, pairEndpoints(given, endpointsOf(old.server)));
  if (server) checkServers(run.records.store, server, given);
  const refusal = unknownCost({ limits, server }, await accountOf(run, old).read());
  if (refusal) throw refusal;

  if (last?.exact) return {};
  if (targetScore !== undefined && meetsTarget(run.plan, { limits }, last?.best)) {
    throw new InputError(`${run.name} has reached --target-score ${targetScore} already. Give a better score.`);
  }
  if (last?.shut && limits.generations <= state.finished && (maxCost ?? targetScore) !== undefined) {
    throw new InputError(`${run.name} has used its ${state.finished} generations. Give a higher --generations too.`);
  }
  const reason =
    last &&
    limits.generations > state.finished &&
    (open > 0 ? capReached(run.plan.search, limits, last, open) : limitReached(run.plan.search, limits, last));
  const begun = open > 1 ? `It has begun ${open} more generations, which count too. ` : '';
  if (reason) throw new InputError(`${run.name} cannot go on: ${reason} ${begun}Raise that limit too.`);
  return { generations: limits.generations, changes: { limits, server } satisfies Terms, changedAt: state.finished };
}
