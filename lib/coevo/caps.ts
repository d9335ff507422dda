// Caps on calls and tokens. They are checked between generations, so no result depends on which call came first.
import { z } from 'zod';
import { InputError } from '../errors.js';
import { summaryOf, type GenerationSummary } from './generation.js';
import { stepsOf, type CoevoSettings } from './settings.js';
import { generationRecords, NO_TOTALS, type Search } from './state.js';
import { tokensOf } from './usage.js';

export const capSettings = z.object({
  maxCalls: z.int().min(1).default(1000).describe('the most calls to the model in the whole run'),
  maxTotalTokens: z.int().min(1).optional().describe('stop before a generation that would pass this many tokens'),
});

export type Caps = z.infer<typeof capSettings>;

export function mostCallsPerGeneration(settings: CoevoSettings): number {
  const { proposer, tree, representations, islands, samples } = settings;
  const steps = stepsOf(settings);
  if (!steps.propose) return 0;
  const guided = proposer === 'guided';
  const thinking = guided ? tree.reduce((sum, ideas) => sum + ideas, 0) : tree.length;
  const hasSecondCall = guided ? representations.includes('latex') : settings.repair;
  const solving = Math.max(1, tree.length) * (hasSecondCall ? 2 : 1);
  const summaries = steps.summarise ? (samples + Number(steps.refine)) * (guided ? 2 : 1) : 0;
  return islands * (samples * (thinking + solving) + summaries);
}

/** The room that so many generations need to be open at once. One alone can do without its repairs. */
function callsToBegin(settings: CoevoSettings, count: number): number {
  return count * mostCallsPerGeneration(count > 1 ? settings : { ...settings, repair: false });
}

/** Refuses a cap under which a run could not begin. */
export function checkCaps(settings: CoevoSettings, { maxCalls }: Caps): void {
  const most = callsToBegin(settings, 1);
  if (most <= maxCalls) return;
  throw new InputError(
    `One generation can make ${most} calls, and the cap is ${maxCalls}. Raise --max-calls, or lower --samples or --islands.`,
  );
}

/**
 * A generation makes no repairs if they might pass the cap. Only one that waited for all before it can be so short of
 * room, so timing does not decide this. It is recorded, since `resume` may raise the cap while the generation is open.
 */
export async function settingsOf(
  { settings, records, maxCalls = Infinity }: Search<unknown>,
  generation: number,
): Promise<CoevoSettings> {
  if (!settings.repair) return settings;
  const own = generationRecords(records, generation);
  const before = generation > 0 ? (await summaryOf(records, generation - 1))?.totals : NO_TOTALS;
  if (before && before.calls + mostCallsPerGeneration(settings) > maxCalls) await own.create('repair', false);
  return { ...settings, repair: (await own.find<boolean>('repair')) ?? true };
}

/** Why `count` more generations must not follow `last`, if they must not. Each is taken to use as many tokens as it did. */
export function capReached(
  settings: CoevoSettings,
  caps: Caps,
  last: GenerationSummary,
  count: number = 1,
): string | undefined {
  const { calls } = last.totals;
  const tokens = tokensOf(last.totals);
  if (calls + callsToBegin(settings, count) > caps.maxCalls) {
    return `${calls} calls are made, and another generation could pass --max-calls ${caps.maxCalls}.`;
  }
  if (tokens + count * last.tokens > (caps.maxTotalTokens ?? Infinity)) {
    return `${tokens} tokens are used, and another generation would pass --max-total-tokens ${caps.maxTotalTokens}.`;
  }
  return undefined;
}
