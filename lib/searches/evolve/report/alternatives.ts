// For a page that compares runs: each winner beside the cheap alternatives, and its drift.
import type { Finding } from '../../../report/comparison/matrix.js';
import { clip, el, type Content } from '../../../report/parts/markup.js';
import { note, table, type Row } from '../../../report/parts/page.js';
import { counted, decimal, MISSING, percent } from '../../../report/parts/words.js';
import type { Comparison } from '../outcome.js';
import type { Evolution } from './answers.js';

const VERDICTS: Record<Comparison['verdict'], Content> = {
  gain: el('small', 'beaten'),
  unclear: el('small.bad', 'not clearly beaten'),
  'no gain': el('small.bad', 'not beaten'),
};

/** None if no run has any of these figures. */
export function alternativesFinding(evolutions: Evolution[]): Finding[] {
  const rows = evolutions.flatMap(({ result: { run, comparison, drift } }): Row[] => {
    const { best, commonest, fewShot } = comparison?.heldOut ?? {};
    if (!commonest && !fewShot && !drift) return [];
    const cells = [
      clip(run, 100),
      decimal(best?.score),
      commonest ? [decimal(commonest.score), VERDICTS[commonest.verdict]] : MISSING,
      fewShot
        ? [
            decimal(fewShot.score),
            el('small', `against ${decimal(fewShot.best)} on ${counted(fewShot.items, 'item')}`),
            VERDICTS[fewShot.verdict],
          ]
        : MISSING,
      decimal(drift?.kl),
      drift
        ? [percent(drift.changed), drift.lost > 0 && el('small.bad', `${counted(drift.lost, 'fact')} lost`)]
        : MISSING,
    ];
    return [{ cells }];
  });
  if (rows.length === 0) return [];
  const title = 'Baselines and drift';
  const header = ['Run', 'Evolved', 'Commonest answer', 'Few-shot prompt', 'Drift (KL)', 'Unrelated replies changed'];
  const words =
    'Scores are held out, and each run has its own score and examples. A baseline is beaten if the paired 95% interval of the lead lies above zero.';
  return [{ title, verdict: false, content: [table(title, header, rows), note(words)] }];
}
