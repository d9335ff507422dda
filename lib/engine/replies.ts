// Generation in terms of text.
import type { ChatTokenizer, Prompt } from '../model/tokenizer.js';
import type { Engine } from './engine.js';
import type { Population } from './population.js';
import type { GenerationRequest } from './requests.js';

export interface ReplyRequest extends Prompt, Pick<GenerationRequest, 'maxTokens' | 'choose'> {
  /** The reply ends at the first of these. */
  stop: string[];
}

export interface Reply {
  /** Without the opening, special tokens or the stop string. */
  text: string;
  /** All that the model wrote, up to the end of the stop string. By default, `text`. */
  whole?: string;
  /** The same without special tokens, as TRL decodes a completion. By default, `whole`. */
  decoded?: string;
  cutOff: boolean;
  /** As the engine wrote them, with the one that ends the reply. */
  tokens?: number[];
}

/** Replies as [member][request]. */
export async function generateReplies(
  engine: Engine,
  tokenizer: ChatTokenizer,
  population: Population,
  requests: ReplyRequest[],
): Promise<Reply[][]> {
  const generations = await engine.generate(
    population,
    requests.map((request) => tokenizeRequest(tokenizer, request)),
  );
  return generations.map((row) =>
    row.map(({ tokens, cutOff }, index) => {
      const written = hasEndToken(tokenizer, tokens) ? tokens.slice(0, -1) : tokens;
      const { stop } = requests[index];
      return {
        text: splitAtStop(tokenizer.decode(written), stop).before,
        decoded: splitAtStop(tokenizer.decode(written), stop).through,
        whole: splitAtStop(tokenizer.decode(written, { keepsSpecial: true }), stop).through,
        cutOff,
        tokens,
      };
    }),
  );
}

export function tokenizeRequest(tokenizer: ChatTokenizer, request: ReplyRequest): GenerationRequest {
  const { messages, tools, stop, opening, maxTokens, choose } = request;
  const stops = (tokens: number[]): boolean =>
    stop.length > 0 && splitAtStop(tokenizer.decode(tokens, { keepsSpecial: true }), stop).hasStopped;
  const isFinished = (tokens: number[]): boolean => hasEndToken(tokenizer, tokens) || stops(tokens);
  return { prompt: tokenizer.prompt(messages, opening, tools), maxTokens, choose, isFinished };
}

function hasEndToken({ endTokens }: ChatTokenizer, tokens: number[]): boolean {
  return endTokens.includes(tokens[tokens.length - 1]);
}

/** A text before its first stop string, and through it. */
export function splitAtStop(text: string, stop: string[]): { before: string; through: string; hasStopped: boolean } {
  const [first] = stop.filter((string) => text.includes(string)).sort((a, b) => text.indexOf(a) - text.indexOf(b));
  if (first === undefined) return { before: text, through: text, hasStopped: false };
  const before = text.slice(0, text.indexOf(first));
  return { before, through: before + first, hasStopped: true };
}
