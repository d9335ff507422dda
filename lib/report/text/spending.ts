// What each model of a run was given and gave, for the terminal and for a page.
import { dollars } from '../../chat/price.js';
import type { CoevoResult } from '../../coevo/run/status.js';
import type { ModelSpending } from '../../coevo/spending/standing.js';
import { isGoing } from '../../store/run.js';
import { MISSING, whole } from '../parts/words.js';

const COLUMNS: [title: string, field: Exclude<keyof ModelSpending, 'model'>][] = [
  ['Calls', 'calls'],
  ['Prompt tokens', 'promptTokens'],
  ['Cached', 'cachedTokens'],
  ['Reply tokens', 'replyTokens'],
  ['Cost', 'cost'],
  ['Proposals', 'proposals'],
  ['Valid', 'valid'],
  ['Gains', 'gains'],
];

/** The first row holds the titles. */
export function spendingTable(models: ModelSpending[]): string[][] {
  const cells = (usage: ModelSpending): string[] =>
    COLUMNS.map(([, field]) => (usage[field] === null ? MISSING : (field === 'cost' ? dollars : whole)(usage[field])));
  return [['Model', ...COLUMNS.map(([title]) => title)], ...models.map((usage) => [usage.model, ...cells(usage)])];
}

export function reservedNote(result: CoevoResult<unknown>): string | false {
  const { reserved } = result.spending;
  const calls = isGoing(result)
    ? 'calls that have no reply yet'
    : 'calls whose replies were lost, and may have been charged';
  return reserved > 0 && `--max-cost also counts ${dollars(reserved)} for ${calls}.`;
}
