// Reads a chat completion as servers really send it.
import { z } from 'zod';
import type { Bill, ChatReply, ChatRequest } from './model.js';
import { withoutThinking } from './thinking.js';

const count = z.number().nonnegative().optional().catch(undefined);
const parts = z.array(z.object({ type: z.string(), text: z.string().optional() }));
const thoughts = z.string().optional().catch(undefined);

const usage = z.object({
  prompt_tokens: count,
  completion_tokens: count,
  total_tokens: count,
  prompt_tokens_details: z.object({ cached_tokens: count }).optional().catch(undefined),
  // DeepSeek's name for the same.
  prompt_cache_hit_tokens: count,
  // OpenRouter's, in US dollars. With the user's own key for a provider, it is only OpenRouter's fee.
  cost: count,
  is_byok: z.boolean().optional().catch(undefined),
  cost_details: z.object({ upstream_inference_cost: count }).optional().catch(undefined),
});

const completion = z.object({
  choices: z
    .array(
      z.object({
        finish_reason: z.string().nullish(),
        message: z
          .object({
            content: z.union([z.string(), parts]).nullish(),
            reasoning_content: thoughts,
            reasoning: thoughts,
            tool_calls: z.array(z.unknown()).optional().catch(undefined),
          })
          .nullish(),
      }),
    )
    .min(1),
  usage: usage.nullish(),
});

/** The usual figure for English, used where a server gives no counts. */
const CHARACTERS_PER_TOKEN = 4;
/** A tokenizer spends at least about one token on each word, number and run of signs. */
const MIN_TOKENS_PER_PIECE = 0.9;
/** No server cuts a prompt to fewer tokens, so a lower count has another cause. */
const SMALLEST_CONTEXT = 1024;

/** Ways in which a server says that it gave up on a reply. */
const BROKEN_OFF = /error|abort|insufficient_system_resource/i;

/** A gateway sends 200 before the model has begun, so a failure comes in the body, perhaps beside half a reply. */
export function errorIn(body: unknown): object | undefined {
  const { error, choices } = Object(body);
  const { error: choiceError, finish_reason: finish } = Object(choices?.[0]);
  const said = error || choiceError;
  if (said) return typeof said === 'object' ? said : { message: said };
  const isBrokenOff = typeof finish === 'string' && BROKEN_OFF.test(finish);
  return isBrokenOff ? { message: `The reply broke off, with finish_reason "${finish}".` } : undefined;
}

/** Undefined if the body is no completion. */
export function readCompletion(body: unknown, request: ChatRequest, headers?: Headers): ChatReply | undefined {
  const { data } = completion.safeParse(body);
  if (!data || errorIn(body)) return undefined;
  const { finish_reason } = data.choices[0];
  // A reply that the cap or a filter ended may come with no message. It is paid for, so it must not be asked for again.
  if (!data.choices[0].message && !finish_reason) return undefined;
  const message = data.choices[0].message ?? {};
  const cutOff = finish_reason === 'length';
  const content = Array.isArray(message.content)
    ? message.content.map((part) => (part.type === 'text' ? part.text : '')).join('')
    : (message.content ?? '');
  const thinking = message.reasoning_content || message.reasoning || '';
  const filtered = finish_reason === 'content_filter';
  // Some servers file a finished answer under thinking. Thinking that was cut off is no answer.
  const calls = request.tools && message.tool_calls?.length ? JSON.stringify(message.tool_calls) : '';
  const said = content.trim() || calls || cutOff ? content + calls : thinking;
  const answer = filtered ? '' : request.keepsThinking ? said : withoutThinking(said);
  const opening = request.opening ?? '';
  const written = answer.startsWith(opening) ? answer.slice(opening.length) : answer;
  const end = Math.min(...(request.stop ?? []).map((stop) => written.indexOf(stop)).filter((at) => at >= 0));

  // Where the server gives no counts, or zeros, a token cap still has to bind.
  const promptTokens = data.usage?.prompt_tokens || estimatedTokens(promptOf(request));
  const replyTokens = data.usage?.completion_tokens || estimatedTokens(thinking + content);
  return {
    text: opening + written.slice(0, end),
    promptTokens,
    // Google counts thinking only in the total.
    replyTokens: Math.max(replyTokens, (data.usage?.total_tokens ?? 0) - promptTokens),
    cutOff: cutOff && end === Infinity,
    ...(filtered && { filtered }),
    ...chargesIn(data.usage ?? {}, promptTokens, headers),
  };
}

/** Of an answer that is no completion. One that broke off may still be charged, and then says so. */
export function billOfFailure(body: unknown, headers: Headers): Bill {
  const { data = {} } = usage.safeParse(Object(body).usage);
  const { prompt_tokens: promptTokens = 0, completion_tokens: replyTokens = 0 } = data;
  const charges = chargesIn(data, promptTokens, headers);
  return promptTokens + replyTokens > 0 ? { promptTokens, replyTokens, ...charges } : 'free';
}

function chargesIn(
  said: z.output<typeof usage>,
  promptTokens: number,
  headers?: Headers,
): Pick<ChatReply, 'cachedTokens' | 'cost'> {
  const cached = said.prompt_tokens_details?.cached_tokens ?? said.prompt_cache_hit_tokens;
  const upstream = (said.is_byok && said.cost_details?.upstream_inference_cost) || 0;
  // LiteLLM gives 0 for a model whose price it does not know.
  const inHeader = count.parse(Number(headers?.get('x-litellm-response-cost'))) || undefined;
  const cost = said.cost === undefined ? inHeader : said.cost + upstream;
  return {
    ...(cached !== undefined && { cachedTokens: Math.min(cached, promptTokens) }),
    ...(cost !== undefined && { cost }),
  };
}

/** Stands for a reply that a server answered with an error: because of its filter, or because it reached this `cap`. */
export function emptyReply(request: ChatRequest, cap?: number): ChatReply {
  const text = request.opening ?? '';
  if (cap === undefined) return { text, promptTokens: 0, replyTokens: 0, cutOff: false, filtered: true };
  return { text, promptTokens: estimatedTokens(promptOf(request)), replyTokens: cap, cutOff: true };
}

/** Ollama drops what does not fit its context, and only its count of tokens shows it. */
export function promptWasCut(request: ChatRequest, { promptTokens }: ChatReply): boolean {
  const prompt = promptOf(request);
  // Our own estimate is low for code, and says nothing of what the server read.
  if (promptTokens === estimatedTokens(prompt)) return false;
  const pieces = prompt.match(/\p{N}{1,3}|[^\s\p{L}\p{N}]?\p{L}+|[^\s\p{L}\p{N}]+/gu)?.length ?? 0;
  return promptTokens >= SMALLEST_CONTEXT && promptTokens < MIN_TOKENS_PER_PIECE * pieces;
}

function estimatedTokens(text: string): number {
  return Math.ceil(text.length / CHARACTERS_PER_TOKEN);
}

function promptOf({ messages }: ChatRequest): string {
  return messages.map(({ content }) => content).join('\n');
}
