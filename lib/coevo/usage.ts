import type { ChatReply, ChatRequest } from '../chat/model.js';
import type { RecordedChat } from '../chat/recording.js';
import { Random, type SeedPath } from '../random.js';
import { sum } from '../statistics.js';

export interface Usage {
  calls: number;
  promptTokens: number;
  replyTokens: number;
  /** The replies that the token cap ended. */
  cutOff: number;
}

export const NO_USAGE: Usage = { calls: 0, promptTokens: 0, replyTokens: 0, cutOff: 0 };

export function tokensOf({ promptTokens, replyTokens }: Usage): number {
  return promptTokens + replyTokens;
}

export function totalUsage(usages: Usage[]): Usage {
  const total = (field: keyof Usage): number => sum(usages.map((usage) => usage[field]));
  return {
    calls: total('calls'),
    promptTokens: total('promptTokens'),
    replyTokens: total('replyTokens'),
    cutOff: total('cutOff'),
  };
}

/** The calls behind one proposal or one idea. Each is named, seeded, recorded and counted. */
export class Exchange {
  usage = NO_USAGE;

  constructor(
    private readonly chat: RecordedChat,
    private readonly seed: number,
    private readonly id: string,
  ) {}

  async ask(part: string, request: ChatRequest): Promise<ChatReply> {
    const reply = await this.chat(`${this.id}-${part}`, { ...request, seed: this.random(part).int(2 ** 31) });
    this.usage = totalUsage([this.usage, { ...reply, calls: 1, cutOff: Number(reply.cutOff) }]);
    return reply;
  }

  random(...purpose: SeedPath): Random {
    return new Random(this.seed, 'exchange', this.id, ...purpose);
  }
}
