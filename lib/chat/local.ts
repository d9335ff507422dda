// A chat model on our own engine. Calls that are made at about the same time go through it as one batch.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Gpu } from '../devices/gpu.js';
import { PermanentError } from '../errors.js';
import { Checkpoint } from '../model/checkpoint.js';
import type { Decoder } from '../model/decoder.js';
import { engineFor } from '../model/engines.js';
import { alone } from '../model/population.js';
import { generateReplies } from '../model/replies.js';
import type { Weights } from '../model/weights.js';
import type { LocalModel } from './local-model.js';
import type { ChatModel, ChatReply, ChatRequest } from './model.js';
import { drawOf, sampleAllowed } from './sampling.js';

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
  private readonly engine: Decoder;
  private readonly waiting: Call[] = [];
  private isBusy = false;

  private constructor(
    private readonly model: LocalModel,
    private readonly checkpoint: Checkpoint,
    private readonly weights: Weights,
    private readonly gpu?: Gpu,
  ) {
    this.engine = engineFor(checkpoint.architecture, model.limits, gpu);
  }

  static async open(model: LocalModel, gpu?: Gpu): Promise<LocalChat> {
    const checkpoint = await Checkpoint.open(model.source);
    if ((await checkpoint.hash()) !== model.source.hash) {
      throw new PermanentError(`${checkpoint.id} has changed since the run began. Restore it, or start a new run.`);
    }
    return new LocalChat(model, checkpoint, await checkpoint.loadWithin(model.limits), gpu);
  }

  async complete(request: ChatRequest): Promise<ChatReply> {
    const promptTokens = this.checkpoint.tokenizer.prompt(request.messages, request.opening).length;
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
        draw: drawOf(this.model, (place) => [seed, 'token', place]),
        choose: (logits: Float32Array, tokens: number[]) =>
          sampleAllowed(logits, this.model, [seed, 'token', written[index]++], (token) =>
            this.fits(pattern, tokens, token),
          ),
      }),
    );
    const population = { ...alone(this.weights), mayRound: this.gpu !== undefined || this.model.limits.int8 };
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
