// What the Temporal UI shows. It renders Markdown, so all that a user or a model wrote goes in as code.
import { OPEN_ENDED } from '../lib/progress.js';
import type { GenerationResult } from './types.js';

/** Of a solution's text. Temporal limits the size of details, and they are copied into each generation's history. */
const MOST_CHARACTERS = 300;

export function progressOf(finished: number, generations: number): string {
  return generations === OPEN_ENDED ? `${finished}` : `${finished} of ${generations}`;
}

export function standingOf({ best, standing }: GenerationResult): string {
  return standing ?? (best === null ? 'nothing valid yet' : `best training score ${Number(best.toPrecision(4))}`);
}

/** One line, for a workflow's summary. */
export function summaryOf(what: string, last: GenerationResult | undefined): string {
  return last ? `${what}. So far: ${standingOf(last)}` : what;
}

export function detailsOf(what: string, last: GenerationResult | undefined): string {
  const parts = [
    summaryOf(what, last),
    last?.leader && `Best on the training data: ${asCode(last.leader)}`,
    last?.stop && `Stopped: ${asCode(last.stop)}`,
  ];
  return parts.filter(Boolean).join('\n\n');
}

/** A span ends only at a run of backticks as long as its fence, or at a blank line. */
export function asCode(text: string): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, ' ');
  const shown = line.length > MOST_CHARACTERS ? `${line.slice(0, MOST_CHARACTERS)}…` : line;
  const fence = '`'.repeat(1 + Math.max(0, ...(shown.match(/`+/g) ?? []).map(({ length }) => length)));
  return `${fence} ${shown} ${fence}`;
}
