// The most that a call can cost, before it is made.
import type { ChatRequest } from '../../chat/model.js';
import { costAt, type Tokens } from '../../chat/price.js';
import type { ModelAccount } from './account.js';

/** Prompts differ in their density, a gateway's providers in their prices, and writing to a cache costs a quarter more. */
export const MARGIN = 1.25;
/** What a chat template adds to a prompt. */
const TEMPLATE_TOKENS = 100;
/** The usual price of a cached token, as a share of a fresh one's. */
const CACHED_SHARE = 0.1;
/** Of a sum of money, this share may be rounding. */
const ROUNDING = 1e-6;

export function bytesOf({ messages, opening = '' }: ChatRequest): number {
  return Buffer.byteLength(messages.map(({ content }) => content).join('\n') + opening);
}

/** No tokenizer makes more than a token of a byte. Once a model has counted a prompt, its own density is known. */
export function mostPromptTokens({ densest }: ModelAccount, bytes: number): number {
  return densest ? MARGIN * densest.tokens * Math.max(1, bytes / densest.bytes) : bytes + TEMPLATE_TOKENS;
}

/** Undefined while the model has no price and its server has stated no cost. */
export function mostCost({ billed }: ModelAccount, price: string | undefined, tokens: Tokens): number | undefined {
  const fresh = (all: Tokens): Tokens => ({ ...all, cachedTokens: 0 });
  if (price !== undefined && (!billed || billed.cost <= (1 + ROUNDING) * costAt(price, fresh(billed)))) {
    return costAt(price, fresh(tokens));
  }
  if (!billed) return undefined;
  // Whatever the two prices are, a call with no more than k times the tokens of each kind costs no more than k times as much.
  const promptTokens = billed.promptTokens - (1 - CACHED_SHARE) * billed.cachedTokens;
  const times = Math.max(tokens.promptTokens / (promptTokens || 1), tokens.replyTokens / (billed.replyTokens || 1));
  return MARGIN * times * billed.cost;
}
