// What a user says that a model's tokens cost.
import type { ChatReply } from './model.js';

export type Tokens = Pick<ChatReply, 'promptTokens' | 'replyTokens' | 'cachedTokens'>;

const AMOUNT = String.raw`\s*(\d+\.?\d*|\.\d+)\s*`;
/** US dollars for a million tokens: of the prompt, of the reply, and perhaps of the prompt when it is cached. */
export const PRICE = new RegExp(`^${AMOUNT}(,${AMOUNT}){1,2}$`);

/** In US dollars. */
export function costAt(price: string, { promptTokens, replyTokens, cachedTokens = 0 }: Tokens): number {
  const [prompt, reply, cached = prompt] = price.split(',').map(Number);
  return (prompt * (promptTokens - cachedTokens) + cached * cachedTokens + reply * replyTokens) / 1e6;
}

/** In cents from a dollar up, and to three figures below. */
export function dollars(amount: number): string {
  const digits = amount >= 1 ? { maximumFractionDigits: 2 } : { maximumSignificantDigits: 3 };
  const [whole, fraction = ''] = amount.toLocaleString('en', digits).split('.');
  return `$${whole}.${fraction.padEnd(2, '0')}`;
}
