// Generation in terms of text.
import { THINK, withoutThinking } from '../chat/thinking.js';
import { opensThinking, type ChatTokenizer, type Prompt } from '../model/tokenizer.js';
import type { Engine } from './engine.js';
import type { Population } from './population.js';
import type { GenerationRequest } from './requests.js';

export interface ReplyRequest extends Prompt, Pick<GenerationRequest, 'maxTokens' | 'choose'> {
  /** The reply ends at the first of these. Where thinking is switched on, it is not searched. */
  stop: string[];
}

export interface Reply {
  /** Without the opening, special tokens or the stop string, and with any thinking. */
  text: string;
  /** All that the model wrote, up to the end of the stop string. By default, `text`. */
  whole?: string;
  /** The same without special tokens, as TRL decodes a completion. By default, `whole`. */
  decoded?: string;
  /** Where thinking is switched on: the part of `text` that follows it, which is empty if it never ended. */
  afterThinking?: string;
  cutOff: boolean;
  /** As the engine wrote them, with the one that ends the reply. */
  tokens?: number[];
}

/** Enough tokens to hold the end of thinking and the blank lines after it, however a tokenizer spells them. */
const THINKING_END_TOKENS = 16;
const ANSWER_BEGUN = new RegExp(`${THINK.close}\\s*\\S`);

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
  const readers = requests.map((request) => thinkingReader(tokenizer, request));
  return generations.map((row) =>
    row.map(({ tokens, cutOff }, index) => {
      const written = hasEndToken(tokenizer, tokens) ? tokens.slice(0, -1) : tokens;
      const { stop } = requests[index];
      const whole = tokenizer.decode(written, { keepsSpecial: true });
      const answer = readers[index]?.(whole);
      if (answer !== undefined) {
        const thinking = whole.slice(0, whole.length - answer.length);
        const { before, through, hasStopped } = splitAtStop(answer, stop);
        const plain = (text: string): string => tokenizer.decode(tokenizer.encode(text));
        return {
          text: hasStopped ? plain(thinking + before) : tokenizer.decode(written),
          decoded: hasStopped ? plain(thinking + through) : tokenizer.decode(written),
          whole: thinking + through,
          afterThinking: plain(before),
          cutOff: !hasStopped && !hasEndToken(tokenizer, tokens),
          tokens,
        };
      }
      return {
        text: splitAtStop(tokenizer.decode(written), stop).before,
        decoded: splitAtStop(tokenizer.decode(written), stop).through,
        whole: splitAtStop(whole, stop).through,
        cutOff,
        tokens,
      };
    }),
  );
}

export function tokenizeRequest(tokenizer: ChatTokenizer, request: ReplyRequest): GenerationRequest {
  const { messages, stop, maxTokens, thinkingTokens = 0, choose } = request;
  const afterThinking = thinkingReader(tokenizer, request);
  const decode = (tokens: number[]): string => tokenizer.decode(tokens, { keepsSpecial: true });
  const answer = (tokens: number[]): string => afterThinking?.(decode(tokens)) ?? decode(tokens);
  const stops = (tokens: number[]): boolean => stop.length > 0 && splitAtStop(answer(tokens), stop).hasStopped;
  // Thinking and the answer each have their own part of the cap, and neither may use the other's.
  const isSpent = (tokens: number[]): boolean => {
    if (tokens.length === thinkingTokens && !answer(tokens) && !decode(tokens).includes(THINK.close)) return true;
    const begun = tokens.length - (maxTokens - thinkingTokens) + 1;
    return begun > 0 && ANSWER_BEGUN.test(decode(tokens.slice(Math.max(0, begun - THINKING_END_TOKENS), begun)));
  };
  const isFinished = (tokens: number[]): boolean =>
    hasEndToken(tokenizer, tokens) || stops(tokens) || (thinkingTokens > 0 && isSpent(tokens));
  return { prompt: tokenizer.prompt(messages, request), maxTokens, choose, isFinished };
}

/** Where thinking is switched on, gives what follows it in a reply. The template or the opening may have begun it. */
function thinkingReader(tokenizer: ChatTokenizer, prompt: Prompt): ((written: string) => string) | undefined {
  if (!prompt.thinkingTokens) return undefined;
  const begun = (opensThinking(tokenizer.render(prompt.messages, prompt)) ? THINK.open : '') + (prompt.opening ?? '');
  const isOpen = begun.lastIndexOf(THINK.open) > begun.lastIndexOf(THINK.close);
  return (written) => withoutThinking((isOpen ? THINK.open : '') + written);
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
