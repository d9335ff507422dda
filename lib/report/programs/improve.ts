import type { ImproveRun } from '../../programs/records.js';
import { scoreText, type ImproveResult } from '../../programs/status.js';
import type { Store } from '../../store/store.js';
import { el } from '../parts/markup.js';
import { startedOn, verdict, type Page } from '../parts/page.js';

export interface Improving {
  run: ImproveRun;
  result: ImproveResult;
}

export async function improvePage(_: Store, { run, result }: Improving): Promise<Page> {
  const { status, base, best, patch } = result;
  return {
    kind: 'improve',
    title: run.name,
    facts: [status, startedOn(run)],
    headline: [verdict(`The training score went from ${scoreText(base.score)} to ${scoreText(best.score)}.`)],
    sections: [{ title: 'The change', content: el('pre', patch ?? 'No candidate beat the starting program.') }],
  };
}
