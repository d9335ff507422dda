// What `resume` may change in a run: its limits, and how its server is reached.
import { keyFor } from '../../chat/keys.js';
import { InputError } from '../../errors.js';
import type { RunEvent, RunState } from '../../store/run.js';
import { checkCaps } from '../caps.js';
import { limitReached, withDefaults } from './limits.js';
import { openAfter, summaryAfter, termsOf, type CoevoRun, type Terms } from './records.js';
import { localModelOf, type Resumable } from './settings.js';

export async function changeRun(run: CoevoRun, state: RunState, given: Resumable): Promise<Partial<RunEvent>> {
  const { generations, maxTime, patience, maxCalls, maxTotalTokens, llm, ...connection } = given;
  const old = termsOf(run, state);
  const length = { generations, maxTime, patience };
  // A new length replaces the old one whole, or else an old time limit would refuse a new total. A cap on spending stays.
  const isNewLength = Object.values(length).some((value) => value !== undefined);
  const limits = {
    ...old.limits,
    ...(isNewLength && { ...withDefaults(length, run.plan.llm !== null), settledPatience: undefined }),
    maxCalls: maxCalls ?? old.limits.maxCalls,
    maxTotalTokens: maxTotalTokens ?? old.limits.maxTotalTokens,
  };
  const last = await summaryAfter(run, state.finished);
  // Generations that have begun are finished first.
  const count = Math.max(1, Math.min(openAfter(run, last), limits.generations - state.finished));
  checkCaps(run.plan.search, limits, last ? 1 : count);

  if (llm === 'none' || (llm && localModelOf(llm))) {
    throw new InputError(`${run.name} uses a server, so --llm cannot become ${llm}. Start a new run with it.`);
  }
  const server = old.server && { ...old.server, ...connection, model: llm ?? old.server.model };
  if (server && run.records.store.location === undefined) keyFor(server.baseUrl, process.env);

  if (last?.exact) return {};
  const reason = last && limits.generations > state.finished && limitReached(run.plan.search, limits, last, count);
  const begun = count > 1 ? `It has begun ${count} more generations, which count too. ` : '';
  if (reason) throw new InputError(`${run.name} cannot go on: ${reason} ${begun}Raise that limit too.`);
  return { generations: limits.generations, changes: { limits, server } satisfies Terms, changedAt: state.finished };
}
