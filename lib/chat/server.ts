import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import pLimit, { type LimitFunction } from 'p-limit';
import { Agent, fetch } from 'undici';
import { messageOf, PermanentError } from '../errors.js';
import { promptWasCut, readCompletion } from './completion.js';
import { causeOf, rejectedParameters, waitBeforeRetry, wordsOf, type Cause, type Fault } from './faults.js';
import { keyFor, withoutKey, type Environment, type Key } from './keys.js';
import type { ChatModel, ChatReply, ChatRequest } from './model.js';
import type { ChatSettings } from './settings.js';

type Body = OpenAI.ChatCompletionCreateParamsNonStreaming;

const RETRIES = 5;
const UNREACHABLE = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|connect timeout|bad port|certificate|SSL/i;

/** A model behind an OpenAI-compatible server. Throws a PermanentError where trying again cannot help. */
export class ServerChat implements ChatModel {
  // Truly private, so that printing this object does not print the key.
  readonly #key: Key | undefined;
  private readonly client: OpenAI;
  private readonly limit: LimitFunction;
  /** Learnt from the server's complaints, since a model's name does not say what it accepts. */
  private readonly rejected = new Set<string>();
  /** A server that was there may come back. One that never was is most likely a wrong address. */
  private wasReached = false;
  /** Shared by the calls now waiting: once one has failed for good, the rest are not sent. */
  private waiting: { failure?: unknown } = {};

  constructor(
    private readonly settings: ChatSettings,
    env: Environment = process.env,
  ) {
    this.#key = keyFor(settings.baseUrl, env);
    this.limit = pLimit(settings.concurrency);
    this.client = new OpenAI({
      baseURL: settings.baseUrl,
      apiKey: 'set by the transport',
      maxRetries: 0,
      timeout: Math.ceil(settings.timeout * 1000),
      logLevel: 'off',
      fetch: transport(this.#key),
    });
  }

  complete(request: ChatRequest, signal?: AbortSignal): Promise<ChatReply> {
    const waiting = this.waiting;
    return this.limit(async () => {
      if (waiting.failure) throw waiting.failure;
      try {
        return await this.persist(request, signal);
      } catch (error) {
        if (!signal?.aborted) {
          waiting.failure = error;
          if (this.waiting === waiting) this.waiting = {};
        }
        throw error;
      }
    });
  }

  private async persist(request: ChatRequest, signal?: AbortSignal): Promise<ChatReply> {
    for (let failures = 0; ;) {
      const body = this.bodyOf(request);
      const outcome = await this.send(body, request, signal);
      this.wasReached ||= 'text' in outcome || outcome.status !== 0 || !UNREACHABLE.test(outcome.body);
      if ('text' in outcome) {
        if (!promptWasCut(request, outcome)) return outcome;
        const body = `It read only ${outcome.promptTokens} tokens, and dropped the rest.`;
        throw new PermanentError(this.explain('context', { status: 200, body }));
      }
      const cause = causeOf(outcome);
      // A filter refuses this prompt only, and would refuse it again on every resume.
      if (cause === 'filter') return { text: '', promptTokens: 0, replyTokens: 0, cutOff: false };
      const rejected = cause === 'request' ? rejectedParameters(outcome, body) : [];
      if (rejected.length > 0) rejected.forEach((name) => this.rejected.add(name));
      else if (cause !== 'passing') throw new PermanentError(this.explain(cause, outcome));
      else if (!this.wasReached && failures > 0) throw new PermanentError(this.explain('unreachable', outcome));
      else if (failures === RETRIES) throw new Error(this.explain(cause, outcome));
      else await sleep(waitBeforeRetry(outcome, failures++), undefined, { signal });
    }
  }

  private bodyOf({ messages, tools, seed, maxTokens, stop, opening }: ChatRequest): Body {
    const { model, temperature, topP, reasoningEffort } = this.settings;
    // The older name goes first: a server that does not know the newer one ignores it, and writes without limit.
    const cap = this.rejected.has('max_tokens') ? 'max_completion_tokens' : 'max_tokens';
    const options = Object.entries({
      [cap]: maxTokens ?? this.settings.maxTokens,
      seed,
      stop,
      tools,
      temperature,
      top_p: topP,
      reasoning_effort: reasoningEffort,
    }).filter(([name, value]) => value !== undefined && !this.rejected.has(name));
    return {
      model,
      messages: (opening ? [...messages, { role: 'assistant', content: opening }] : messages) as Body['messages'],
      ...Object.fromEntries(options),
    };
  }

  private async send(body: Body, request: ChatRequest, signal?: AbortSignal): Promise<ChatReply | Fault> {
    try {
      const answer: unknown = await this.client.chat.completions.create(body, { signal });
      const reply = readCompletion(answer, request);
      if (reply) return { ...reply, text: withoutKey(reply.text, this.#key) };
      // A gateway may send 200 before the model fails. A web page is a wrong address.
      const status = typeof answer === 'string' ? 200 : Number(Object(answer).error?.code) || 502;
      return { status, body: withoutKey(JSON.stringify(answer ?? null), this.#key) };
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof OpenAI.APIError && error.status) {
        return { status: error.status, headers: error.headers, body: withoutKey(error.error.body, this.#key) };
      }
      let root = error;
      while (root instanceof Error && root.cause) root = root.cause;
      return { status: 0, body: withoutKey(messageOf(root) || Object(root).code || messageOf(error), this.#key) };
    }
  }

  private explain(cause: Exclude<Cause, 'filter'> | 'unreachable', { status, body }: Fault): string {
    const { baseUrl, model } = this.settings;
    const said = `(${status ? `status ${status}: ` : ''}${wordsOf(body)})`;
    switch (cause) {
      case 'key':
        // The server's words are left out: they often quote a part of the key.
        return this.#key
          ? `${baseUrl} refused the key in ${this.#key.variable} for "${model}" (status ${status}). Set a valid key.`
          : `${baseUrl} wants a key (status ${status}). Set SKERRY_API_KEY: OPENAI_API_KEY is not sent to other services.`;
      case 'credit':
        return `The account at ${baseUrl} is out of credit ${said}. Add credit, or use another key.`;
      case 'address':
        return `${baseUrl} does not serve the model "${model}" ${said}. Check --llm, and --base-url, which usually ends in /v1.`;
      case 'context':
        return `The prompt does not fit the context of "${model}" at ${baseUrl} ${said}. Give the server a larger context (llama.cpp: --ctx-size; Ollama: OLLAMA_CONTEXT_LENGTH), or lower --max-tokens.`;
      case 'request':
        return `${baseUrl} refused the request for "${model}" ${said}. Check the model's name and settings.`;
      case 'unreachable':
        return `${baseUrl} cannot be reached ${said}. Start the server, or check --base-url.`;
      case 'passing':
        return `${baseUrl} gave no reply in ${RETRIES + 1} tries ${said}. Check that the server is up.`;
    }
  }
}

/** Node's own fetch gives up after five minutes, which a reasoning model can outlast. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

/** Sends our headers alone, whatever OPENAI_* variables the client has read, and follows no redirect. */
function transport(key: Key | undefined): typeof globalThis.fetch {
  const headers = { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key.value}` }) };
  return async (url, init) => {
    const request = { method: 'POST', body: init?.body as string, signal: init?.signal, headers };
    const response = await fetch(String(url), { ...request, redirect: 'manual', dispatcher });
    // Read here, so that the client's timeout covers the body too.
    const body = await response.text();
    // The client keeps only a body's `error` field, and not every server uses one.
    const text = response.ok ? body : JSON.stringify({ error: { body } });
    return new Response(text || null, { status: response.status, headers: [...response.headers] });
  };
}
