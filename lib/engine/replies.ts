// Generation in terms of text.
import type { ChatTokenizer, Message } from '../model/tokenizer.js';
import type { Engine } from './engine.js';
import type { Population } from './population.js';
import type { GenerationRequest } from './requests.js';

export interface ReplyRequest extends Pick<GenerationRequest, 'maxTokens' | 'choose'> {
  messages: Message[];
  /** The reply ends before the first of these. */
  stop: string[];
  /** Begins the reply. It is no part of the text that comes back. */
  opening?: string;
}

export interface Reply {
  text: string;
  cutOff: boolean;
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
    requests.map((request) => inTokens(tokenizer, request)),
  );
  return generations.map((row) =>
    row.map(({ tokens, cutOff }, index) => {
      const text = tokenizer.decode(ends(tokenizer, tokens) ? tokens.slice(0, -1) : tokens);
      return { text: text.slice(0, stopsAt(text, requests[index].stop)), cutOff };
    }),
  );
}

export function inTokens(tokenizer: ChatTokenizer, request: ReplyRequest): GenerationRequest {
  const { messages, stop, opening, maxTokens, choose } = request;
  const stops = (tokens: number[]): boolean => stop.length > 0 && stopsAt(tokenizer.decode(tokens), stop) < Infinity;
  const isFinished = (tokens: number[]): boolean => ends(tokenizer, tokens) || stops(tokens);
  return { prompt: tokenizer.prompt(messages, opening), maxTokens, choose, isFinished };
}

function ends({ endTokens }: ChatTokenizer, tokens: number[]): boolean {
  return endTokens.includes(tokens[tokens.length - 1]);
}

function stopsAt(text: string, stop: string[]): number {
  return Math.min(...stop.map((string) => text.indexOf(string)).filter((index) => index >= 0));
}
