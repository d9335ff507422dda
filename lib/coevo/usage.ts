import { notSent, type ChatReply, type ChatRequest } from '../chat/model.js';
import type { RecordedChat } from '../chat/recording.js';
import { Random, type SeedPath } from '../random.js';
import { sum } from '../statistics.js';

export interface Usage {
  calls: number;
  promptTokens: number;
  replyTokens: number;
  /** The replies that the token cap ended. */
  cutOff: number;
  /** The part of each model, for the replies that name theirs. */
  models?: ModelUsage[];
}

/** What a model was given, and what it gave. */
export interface ModelUsage {
  model: string;
  calls: number;
  /** The calls that asked for a solution or for its repair, and not for ideas. */
  codeCalls: number;
  promptTokens: number;
  replyTokens: number;
  /** Those of the prompt tokens that the server had cached. Null if it does not say. */
  cachedTokens: number | null;
  /** In US dollars. Null if that of any call is unknown. */
  cost: number | null;
  proposals: number;
  valid: number;
  /** The proposals that beat their parents. */
  gains: number;
}

export const NO_USAGE: Usage = { calls: 0, promptTokens: 0, replyTokens: 0, cutOff: 0 };

export function tokensOf({ promptTokens, replyTokens }: Pick<Usage, 'promptTokens' | 'replyTokens'>): number {
  return promptTokens + replyTokens;
}

export function totalUsage(usages: Usage[]): Usage {
  const total = (field: Exclude<keyof Usage, 'models'>): number => sum(usages.map((usage) => usage[field]));
  const parts = usages.flatMap(({ models = [] }) => models);
  const models = [...new Set(parts.map(({ model }) => model))].map((model) => usageOf(model, parts));
  return {
    calls: total('calls'),
    promptTokens: total('promptTokens'),
    replyTokens: total('replyTokens'),
    cutOff: total('cutOff'),
    ...(models.length > 0 && { models }),
  };
}

/** The sum of those parts that are one model's. */
export function usageOf(model: string, parts: Partial<ModelUsage>[] = []): ModelUsage {
  const own = parts.filter((part) => part.model === model);
  const total = (field: Exclude<keyof ModelUsage, 'model'>): number => sum(own.map((part) => part[field] ?? 0));
  return {
    model,
    calls: total('calls'),
    codeCalls: total('codeCalls'),
    promptTokens: total('promptTokens'),
    replyTokens: total('replyTokens'),
    cachedTokens: own.some(({ cachedTokens }) => typeof cachedTokens === 'number') ? total('cachedTokens') : null,
    cost: totalCost(own.map(({ cost = 0 }) => ({ cost }))),
    proposals: total('proposals'),
    valid: total('valid'),
    gains: total('gains'),
  };
}

/** Null if any part is unknown. */
export function totalCost(parts: Pick<ModelUsage, 'cost'>[]): number | null {
  return parts.some(({ cost }) => cost === null) ? null : sum(parts.map(({ cost }) => cost!));
}

/** The model that wrote a proposal, which is the last that was asked for it. */
export function authorOf({ models }: Usage): string | undefined {
  return models?.at(-1)?.model;
}

/** A proposal's usage, with the proposal counted for its model. */
export function withProposal(usage: Usage, isValid: boolean, isGain: boolean): Usage {
  const credit = { proposals: 1, valid: Number(isValid), gains: Number(isGain) };
  const models = usage.models?.map((part) => (part.model === authorOf(usage) ? { ...part, ...credit } : part));
  return { ...usage, models };
}

/** The calls behind one proposal or one idea. Each is named, seeded, recorded and counted, and all go to one model. */
export class Exchange {
  usage = NO_USAGE;
  /** Whether the gate has refused a call. That call and all later ones get an empty reply. */
  isCutShort = false;

  /** Without `model`, the calls go to the run's first. */
  constructor(
    private readonly chat: RecordedChat,
    private readonly seed: number,
    private readonly id: string,
    private model?: string,
  ) {}

  askForCode(part: string, request: ChatRequest): Promise<ChatReply> {
    return this.ask(part, request, true);
  }

  async ask(part: string, request: ChatRequest, isForCode: boolean = false): Promise<ChatReply> {
    if (this.isCutShort) return notSent(request);
    const seed = this.random(part).int(2 ** 31);
    const reply = await this.chat(`${this.id}-${part}`, { ...request, seed, ...(this.model && { model: this.model }) });
    if (reply.notSent) {
      this.isCutShort = true;
      return reply;
    }
    // A stored reply may be from before `resume` changed the models.
    const { model, promptTokens, replyTokens, cachedTokens, cost = null } = reply;
    this.model = model ?? this.model;
    const call = { calls: 1, promptTokens, replyTokens };
    const own = { ...call, model, codeCalls: Number(isForCode), cachedTokens, cost };
    const models = model === undefined ? [] : [usageOf(model, [own])];
    this.usage = totalUsage([this.usage, { ...call, cutOff: Number(reply.cutOff), models }]);
    return reply;
  }

  random(...purpose: SeedPath): Random {
    return new Random(this.seed, 'exchange', this.id, ...purpose);
  }
}
