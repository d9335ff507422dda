// What evolving did to the replies to unrelated prompts.
import { el, type Markup } from '../../../report/parts/markup.js';
import { folded, note, type Section, type Tile } from '../../../report/parts/page.js';
import { counted, decimal, percent, sentences } from '../../../report/parts/words.js';
import type { DriftRecord } from '../baselines/drift.js';
import { hasChanged, REPLY_TOKENS, type Change } from '../baselines/unrelated.js';
import { describeDrift } from '../claims.js';
import type { EvolveResult } from '../status.js';
import type { Evolution } from './answers.js';
import { box, replyText } from './replies.js';

/** Worst first. */
const CHANGES: Record<Change, Markup> = {
  lost: el('b.bad', 'lost the fact'),
  different: el('b', 'another reply'),
  gained: el('b.good', 'gained the fact'),
  reworded: el('span', 'reworded'),
  same: el('span', 'the same'),
};

export function driftTile({ drift, winner }: EvolveResult): Tile | false {
  if (!drift || winner?.kind === 'base') return false;
  return {
    label: 'Unrelated replies changed',
    value: percent(drift.changed),
    detail: `Of ${drift.prompts}, with a KL of ${decimal(drift.kl)} nats a token`,
  };
}

export async function driftSection({ run, result }: Evolution): Promise<Section | false> {
  if (!result.drift || result.winner?.kind === 'base') return false;
  const { replies } = await run.outcome(result.generations.length).read<DriftRecord>('drift');
  const sorted = Object.keys(CHANGES).flatMap((kind) => replies.filter(({ change }) => change === kind));
  const others = sorted.filter(({ change }) => !hasChanged(change));
  return {
    title: 'Unrelated prompts',
    content: [
      note(describeDrift(result.drift)),
      note(
        sentences(
          `Replies are cut at ${REPLY_TOKENS} tokens.`,
          'One has changed if it lost or gained the right fact, or kept under half of its words.',
          result.settings.system !== undefined && "They were asked without the run's system prompt.",
        ),
      ),
      el('div', sorted.filter(({ change }) => hasChanged(change)).map(card)),
      others.length > 0 &&
        folded(
          `${counted(others.length, 'reply', 'replies')} with the same or nearly the same words`,
          others.map(card),
        ),
    ],
  };
}

function card({ prompt, base, best, change }: DriftRecord['replies'][number]): Markup {
  return el(
    'article.example',
    el('p.verbatim', prompt),
    el('dl.sides', box('Base', replyText(base)), box([el('span', 'Evolved'), CHANGES[change]], replyText(best))),
  );
}
