// Caps on calls and tokens. They are checked between generations, so they change where a run stops and nothing else.
import { z } from 'zod';
import { InputError } from '../errors.js';
import type { GenerationSummary } from './generation.js';
import { stepsOf, type CoevoSettings } from './settings.js';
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

/** A run stops while its cap could still hold a generation's repairs. That may leave no more than this share of it unused. */
const MOST_RESERVED = 0.25;

export function hasRoomForRepairs(settings: CoevoSettings, { maxCalls }: Caps): boolean {
  const [most, without] = [true, false].map((repair) => mostCallsPerGeneration({ ...settings, repair }));
  return most <= maxCalls && most - without <= MOST_RESERVED * maxCalls;
}

/** Refuses a cap under which a run could not begin. */
export function checkCaps(settings: CoevoSettings, { maxCalls }: Caps, begun: number = 1): void {
  const most = begun * mostCallsPerGeneration(settings);
  if (most <= maxCalls) return;
  if (begun > 1) {
    throw new InputError(
      `The ${begun} generations that have begun can make ${most} calls, and the cap is ${maxCalls}. Raise --max-calls.`,
    );
  }
  throw new InputError(
    `One generation can make ${most} calls, and the cap is ${maxCalls}. Raise --max-calls, or lower --samples or --islands.`,
  );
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
  if (calls + count * mostCallsPerGeneration(settings) > caps.maxCalls) {
    return `${calls} calls are made, and another generation could pass --max-calls ${caps.maxCalls}.`;
  }
  if (tokens + count * last.tokens > (caps.maxTotalTokens ?? Infinity)) {
    return `${tokens} tokens are used, and another generation would pass --max-total-tokens ${caps.maxTotalTokens}.`;
  }
  return undefined;
}
