// What a run of CoEvo has asked of its model, and how to go on.
import { dollars } from '../../chat/price.js';
import type { CoevoResult } from '../../coevo/run/status.js';
import type { CoevoSettings } from '../../coevo/settings.js';
import { hint, type Place } from '../../hint.js';
import { lines, table } from './layout.js';
import { reservedNote, spendingTable } from './spending.js';
import { counted, sentences, whole } from '../parts/words.js';

type Result = CoevoResult<unknown> & { settings: { search: CoevoSettings } };

export function describeCalls(result: Result): string {
  const { model, modelFault, totals, pendingReplies, ideas, settings, spending } = result;
  const { cost, codeCalls, models } = spending;
  const isSeveral = models.length > 1;
  const cached = !isSeveral && models[0]?.cachedTokens ? ` (${whole(models[0].cachedTokens)} cached)` : '';
  const { calls, promptTokens, replyTokens, cutOff, proposals, valid, repaired = 0, ambiguous = 0 } = totals;
  const share = proposals > 0 ? Math.round((100 * valid) / proposals) : 0;
  return lines(
    isSeveral && table(spendingTable(models)),
    sentences(
      `${isSeveral ? 'In all' : model}: ${counted(calls, 'call')}, ${counted(promptTokens, 'prompt token')}${cached} and ${counted(replyTokens, 'reply token')}.`,
      cost !== null && `That cost ${dollars(cost)}.`,
      calls > 0 &&
        codeCalls !== null &&
        `${codeCalls === calls ? 'Every call' : `${whole(codeCalls)} of the calls`} wrote code.`,
    ),
    pendingReplies > 0 && `Replies stored for unfinished generations, and not counted here: ${whole(pendingReplies)}.`,
    reservedNote(result),
    `Of ${isSeveral ? 'their' : 'its'} ${counted(proposals, 'proposal')}, ${valid} ${valid === 1 ? 'was' : 'were'} valid (${share}%) and ${totals.new} new. The library holds ${counted(ideas, 'idea')}.`,
    repaired > 0 && `A second call repaired ${counted(repaired, 'proposal')}.`,
    ambiguous > 0 &&
      `${counted(ambiguous, 'proposal')} could be read in several ways. Each reading was scored, and the best was kept.`,
    // A guided reply is meant to be cut short.
    cutOff > 0 && settings.search.proposer === 'chat' && `--max-tokens cut off ${cutOff} of its replies.`,
    modelFault && `The numeric search found this result alone. ${modelFault}`,
  );
}

/** The command that takes a finished run further. */
export function extension({ run, reason, generations, limits }: Result, place: Place): string {
  const cap = /--max-(calls|total-tokens|cost)|--target-score/.exec(reason ?? '')?.[0];
  const flags = [
    cap && `${cap} ${cap === '--target-score' ? 'BETTER' : 'MORE'}`,
    (!cap || generations.length >= limits.generations) && `--generations ${Math.max(10, 2 * generations.length)}`,
  ];
  return hint(place, `resume ${run} ${flags.filter(Boolean).join(' ')}`);
}
