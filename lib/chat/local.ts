// A chat model on our own engine. Calls that are made at about the same time go through it as one batch.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Gpu } from '../devices/gpu.js';
import { Engine } from '../engine/engine.js';
import { limitsOn } from '../engine/placement.js';
import { generateReplies } from '../engine/replies.js';
import { Checkpoint } from '../model/checkpoint.js';
import { demandOf, type LocalModel } from './local-model.js';
import type { ChatModel, ChatReply, ChatRequest } from './model.js';
import { sampleAllowed } from './sampling.js';

/** Callers store one reply before they ask for the next, so calls that belong together come some milliseconds apart. */
const GATHER_MILLISECONDS = 100;

interface Call {
  request: ChatRequest;
  promptTokens: number;
  maxTokens: number;
  resolve(reply: ChatReply): void;
  reject(error: unknown): void;
}

export class LocalChat implements ChatModel {
  private readonly waiting: Call[] = [];
  private isBusy = false;

  private constructor(
    private readonly model: LocalModel,
    private readonly checkpoint: Checkpoint,
    private readonly engine: Engine,
  ) {}

  static async open(model: LocalModel, gpu?: Gpu): Promise<LocalChat> {
    const checkpoint = await Checkpoint.pinned(model.source);
    const limits = limitsOn(demandOf(checkpoint, gpu !== undefined), gpu);
    return new LocalChat(model, checkpoint, await Engine.open(checkpoint, limits, gpu));
  }

  async complete(request: ChatRequest): Promise<ChatReply> {
    const promptTokens = this.checkpoint.tokenizer.prompt(request.messages, { opening: request.opening }).length;
    const maxTokens = Math.min(request.maxTokens ?? this.model.maxTokens, this.model.context - promptTokens);
    // This one prompt would be as long on every resume, so it costs its proposal and not the run.
    if (maxTokens < 1) return { text: request.opening ?? '', promptTokens: 0, replyTokens: 0, cutOff: true };
    return new Promise((resolve, reject) => {
      this.waiting.push({ request, promptTokens, maxTokens, resolve, reject });
      if (!this.isBusy) void this.drain();
    });
  }

  private async drain(): Promise<void> {
    this.isBusy = true;
    while (this.waiting.length > 0) {
      await sleep(GATHER_MILLISECONDS);
      const batch = this.waiting.splice(0);
      await this.answer(batch).catch((error) => batch.forEach(({ reject }) => reject(error)));
    }
    this.isBusy = false;
  }

  private async answer(batch: Call[]): Promise<void> {
    const written = batch.map(() => 0);
    const requests = batch.map(
      ({ request: { messages, opening, stop = [], seed = 0, pattern }, maxTokens }, index) => ({
        messages,
        opening,
        stop,
        maxTokens,
        choose: (logits: Float32Array, tokens: number[]) => {
          written[index] = tokens.length + 1;
          return sampleAllowed(logits, this.model, [seed, 'token', tokens.length], (token) =>
            this.fits(pattern, tokens, token),
          );
        },
      }),
    );
    const population = { size: 1, mayRound: this.engine.limits.canRound };
    const [replies] = await generateReplies(this.engine, this.checkpoint.tokenizer, population, requests);
    batch.forEach(({ request, promptTokens, resolve }, index) => {
      const { text, cutOff } = replies[index];
      resolve({ text: (request.opening ?? '') + text, promptTokens, replyTokens: written[index], cutOff });
    });
  }

  private fits(pattern: string | undefined, tokens: number[], next: number): boolean {
    if (pattern === undefined) return true;
    const { tokenizer } = this.checkpoint;
    const before = tokenizer.decode(tokens);
    const text = tokenizer.endTokens.includes(next) ? `${before}\n` : tokenizer.decode([...tokens, next]);
    // A special token adds no text, and so would match anywhere.
    return text !== before && new RegExp(pattern).test(text);
  }
}
