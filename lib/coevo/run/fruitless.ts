// A model that has given no valid proposal: why, and what to do about it.
import type { Run } from '../../store/run.js';
import { commonest } from '../../statistics.js';
import { clipped } from '../../strings.js';
import { harvestsOf, type Proposal, type Totals } from '../state.js';
import type { Shut } from './limits.js';
import type { CoevoPlan } from './plan.js';

/** The characters of a refusal's reason that the message quotes. An export has all of it. */
const MAX_REASON = 600;
/** So many replies, all cut off, show that the cap is too low. More would cost the whole cap each, for nothing. */
const ENOUGH_CUT_OFF = 8;

/** Undefined once any proposal has been valid. The cause is taken from the last generation that has any. */
export async function whyFruitless(
  run: Run<CoevoPlan>,
  generation: number,
  totals: Totals,
  shut?: Shut,
): Promise<string | undefined> {
  if (shut?.targetScore !== undefined) return undefined;
  if (shut && totals.proposals === 0) {
    return `--max-cost ${shut.maxCost} does not pay for one proposal. Resume with a higher --max-cost.`;
  }
  if (totals.proposals === 0 || totals.valid > 0) return undefined;
  const { search, llm } = run.plan;
  let proposals: Proposal<unknown>[] = [];
  for (let last = generation; proposals.length === 0 && last >= 0; last--) {
    const harvests = (await harvestsOf({ settings: search, records: run.records }, last)).flat();
    proposals = harvests.flatMap((harvest) => harvest.proposals).filter(({ origin }) => origin === 'model');
  }
  const reason = commonest(proposals.flatMap(({ outcome }) => (outcome.ok ? [] : outcome.reason)));
  const none = `The model gave no valid proposal in ${totals.proposals} ${totals.proposals === 1 ? 'try' : 'tries'}.`;
  const goOn = (flag: string): string =>
    llm?.kind === 'server'
      ? `resume with ${flag}, and with ${shut ? 'a higher --max-cost' : `--generations above ${generation + 1}`}`
      : `start a new run with ${flag}`;
  // A guided reply is meant to be cut short.
  if (search.proposer === 'chat' && 2 * proposals.filter(({ usage }) => usage.cutOff > 0).length > proposals.length) {
    return (
      `${none} The token cap cut off ${totals.cutOff === totals.calls ? 'every reply' : `${totals.cutOff} of its ${totals.calls} replies`}, and thinking counts against it. ` +
      `To give it room, ${goOn('a higher --max-tokens')}.`
    );
  }
  return (
    `${none} The commonest reason was: ${clipped(reason.trim(), MAX_REASON)}\n` +
    `An export lists each proposal with its reason. To try another model, ${goOn('another --llm')}.`
  );
}

export function isAlwaysCutOff({ plan }: Run<CoevoPlan>, { calls, cutOff }: Totals): boolean {
  return plan.search.proposer === 'chat' && calls >= ENOUGH_CUT_OFF && cutOff === calls;
}
