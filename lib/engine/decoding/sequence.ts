// One member's reply to one request, as the loop sees it.
import type { ForcedRequest, Generation, GenerationRequest, Prediction } from '../requests.js';
import type { Sampler } from './sampler.js';
import type { Speculation } from './speculation.js';

export abstract class Sequence {
  /** Each stage's slots in the cache, by position. */
  readonly paths: number[][] = [[], []];
  /** The prompt's tokens but the last, whose output is the first prediction. Others may share them. */
  readonly shareable: number;
  /** How many of the tokens have gone through the model. */
  fed = 0;
  /** The tokens whose log-probability is asked for. */
  readonly targets?: number[];

  /** `maxLength` bounds the length of `tokens`. */
  constructor(
    readonly member: number,
    readonly request: number,
    prompt: number[],
    /** All that is to be fed, as far as it is known or guessed. */
    readonly tokens: number[],
    readonly maxLength: number,
  ) {
    this.shareable = prompt.length - 1;
  }

  /** Takes the prediction of one token of the reply. Returns false if that has changed the tokens after it. */
  abstract take(prediction: Prediction, token: number): boolean;
}

/** Prefills a prompt for other sequences to share. */
export class PromptSequence extends Sequence {
  constructor({ member, request, tokens, shareable }: Sequence) {
    super(member, request, tokens.slice(0, shareable + 1), tokens.slice(0, shareable), shareable);
  }

  take(): boolean {
    return true;
  }
}

export class ForcedSequence<T> extends Sequence {
  override readonly targets: number[];
  readonly taken: T[] = [];

  constructor(
    member: number,
    request: number,
    { prompt, reply }: ForcedRequest,
    private readonly make: (prediction: Prediction, request: number, token: number) => T,
  ) {
    super(member, request, prompt, [...prompt, ...reply].slice(0, -1), prompt.length + reply.length - 1);
    this.targets = reply;
  }

  take(prediction: Prediction, token: number): boolean {
    this.taken.push(this.make(prediction, this.request, token));
    return true;
  }
}

export class GeneratedSequence extends Sequence {
  readonly reply: Generation = { tokens: [], cutOff: false };

  constructor(
    member: number,
    request: number,
    private readonly asked: GenerationRequest,
    /** A sequence either takes the likeliest tokens, which can be guessed, or draws them. */
    private readonly way: { speculation?: Speculation; sampler?: Sampler },
  ) {
    super(member, request, asked.prompt, [...asked.prompt], asked.prompt.length + asked.maxTokens - 1);
  }

  take({ likeliest, logits, top }: Prediction): boolean {
    const { asked, reply, tokens } = this;
    const { speculation, sampler } = this.way;
    const token = asked.choose ? asked.choose(logits!, reply.tokens, this.member) : (sampler?.(top!) ?? likeliest);
    const position = asked.prompt.length + reply.tokens.length;
    reply.tokens.push(token);
    speculation?.learn(reply.tokens);
    const isWhole = asked.isFinished(reply.tokens);
    reply.cutOff = !isWhole && reply.tokens.length === asked.maxTokens;
    const goesOn = !isWhole && !reply.cutOff;
    if (goesOn && tokens[position] === token) return true;
    tokens.length = position;
    if (goesOn) tokens.push(token, ...(speculation?.guess(reply.tokens, this.maxLength - position - 1) ?? []));
    return false;
  }
}
