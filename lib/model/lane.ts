// One row of the key-value cache: a member's prefix, with some of its prompts packed behind it.
import type { Context } from './context.js';
import type { Prediction } from './decoder.js';

/** The segment of the prefix that all of a lane's prompts share. */
export const PREFIX = -1;

/** A token on its way into the model. */
export interface Feed {
  token: number;
  position: number;
  /** The prompt that it belongs to. It sees that prompt's earlier tokens and the prefix. */
  segment: number;
  /** The text that ends with it. */
  context: Context;
  reader?: { target?: number; wantsLogits: boolean; read(prediction: Prediction): void };
}

export function feedAfter({ position, segment, context }: Omit<Feed, 'token'>, token: number): Feed {
  return { token, position: position + 1, segment, context: context.with(token) };
}

export function feedsAfter(last: Omit<Feed, 'token'>, tokens: number[]): Feed[] {
  return tokens.map((token) => (last = feedAfter(last, token)) as Feed);
}

export class Lane {
  waiting: Feed[] = [];

  /** `slots` says what the cache holds. Attention goes by position, so their order does not matter. */
  constructor(
    readonly member: number,
    readonly slots: (Feed | undefined)[] = [],
  ) {}

  /** Moves waiting tokens into free slots, and gives those slots. */
  take(count: number): number[] {
    let slot = 0;
    return this.waiting.splice(0, count).map((feed) => {
      while (this.slots[slot]) slot++;
      this.slots[slot] = feed;
      return slot;
    });
  }

  /** Forgets a segment's tokens from a position on, whether they are fed or waiting. */
  drop(segment: number, from: number): void {
    const isDropped = (feed?: Feed): boolean => feed?.segment === segment && feed.position >= from;
    this.waiting = this.waiting.filter((feed) => !isDropped(feed));
    this.slots.forEach((feed, slot) => isDropped(feed) && (this.slots[slot] = undefined));
  }
}
