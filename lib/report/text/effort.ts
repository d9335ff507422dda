// What a run of CoEvo has asked of its model, and how to go on.
import type { CoevoResult } from '../../coevo/run/status.js';
import type { CoevoSettings } from '../../coevo/settings.js';
import { hint, type Place } from '../../hint.js';
import { lines } from './layout.js';
import { counted } from '../parts/words.js';

type Result = CoevoResult<unknown> & { settings: { search: CoevoSettings } };

export function describeCalls({ model, modelFault, totals, ideas, settings }: Result): string {
  const { calls, promptTokens, replyTokens, cutOff, proposals, valid } = totals;
  const share = proposals > 0 ? Math.round((100 * valid) / proposals) : 0;
  return lines(
    `${model}: ${counted(calls, 'call')}, ${counted(promptTokens, 'prompt token')} and ${counted(replyTokens, 'reply token')}.`,
    `Of its ${counted(proposals, 'proposal')}, ${valid} ${valid === 1 ? 'was' : 'were'} valid (${share}%) and ${totals.new} new. The library holds ${counted(ideas, 'idea')}.`,
    // A guided reply is meant to be cut short.
    cutOff > 0 && settings.search.proposer === 'chat' && `--max-tokens cut off ${cutOff} of its replies.`,
    modelFault && `The numeric search found this result alone. ${modelFault}`,
  );
}

/** The command that takes a finished run further. */
export function extension({ run, reason, generations }: Result, place: Place): string {
  const cap = /--max-(calls|total-tokens)/.exec(reason ?? '')?.[0];
  return hint(place, `resume ${run} ${cap ? `${cap} MORE` : `--generations ${Math.max(10, 2 * generations.length)}`}`);
}
