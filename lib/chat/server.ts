import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import PQueue from 'p-queue';
import { messageOf, PermanentError } from '../errors.js';
import { askedWait, send } from '../network/http.js';
import { proxyFor } from '../network/proxy.js';
import { billOfFailure, emptyReply, errorIn, promptWasCut, readCompletion } from './completion.js';
import { Deadlines } from './deadlines.js';
import {
  causeOf,
  objectsToCap,
  RATE_LIMITED,
  rejectedParameters,
  waitBeforeRetry,
  wordsOf,
  type Cause,
  type Fault,
} from './faults.js';
import { keyFor, withoutKey, type Environment, type Key } from './keys.js';
import {
  notSent,
  type Admit,
  type Bill,
  type ChatModel,
  type ChatReply,
  type ChatRequest,
  type Turn,
} from './model.js';
import { ROOM_TO_THINK, type ChatSettings } from './settings.js';

type Body = OpenAI.ChatCompletionCreateParamsNonStreaming;
/** The other causes stand for a reply. */
type Failure = Exclude<Cause, 'filter' | 'cut-off'>;

/** With waits that double, these outlast a rate limit that is counted by the minute. */
const RETRIES = 5;
const UNREACHABLE =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|connect timeout|bad port|certificate|SSL|proxy/i;
const TIMED_OUT = 'it took longer than --timeout';
/** The default cap is halved no further than this, since hardly any answer would be whole. */
const MIN_DEFAULT_CAP = 1024;
/** Far more than any cap lets a model write. */
const MAX_BODY_BYTES = 2 ** 24;

/** A proxy gave up on these, and the model behind it may have gone on. */
const GATEWAY_TIMEOUTS = [504, 524];

const admitAll: Admit = async (cap) => ({ cap, settle: async () => true });

/** A model behind an OpenAI-compatible server. Throws a PermanentError where trying again cannot help. */
export class ServerChat implements ChatModel {
  // Truly private, so that printing this object does not print the key.
  readonly #key: Key | undefined;
  private readonly client: OpenAI;
  private readonly queue: PQueue;
  private readonly deadlines: Deadlines;
  private readonly proxy: URL | undefined;
  /** The cap where the user gave none. It is halved until the server takes it. */
  private defaultCap = ROOM_TO_THINK;
  /** Learnt from the server's complaints, since a model's name does not say what it accepts. */
  private readonly rejected = new Set<string>();
  /** A server that was there may come back. One that never was is most likely a wrong address. */
  private wasReached = false;
  /** Shared by the calls now waiting: once one has failed for good, the rest are not sent. */
  private waiting: { failure?: unknown } = {};

  /** Several models of one run have a `shared` queue, and those of one server its deadlines. */
  constructor(
    private readonly settings: ChatSettings & { keyVariable?: string },
    env: Environment = process.env,
    shared?: { queue: PQueue; deadlines: Deadlines },
  ) {
    this.#key = keyFor(settings.baseUrl, env, settings.keyVariable);
    this.queue = shared?.queue ?? new PQueue({ concurrency: settings.concurrency });
    this.deadlines = shared?.deadlines ?? new Deadlines(settings.timeout, settings.concurrency);
    this.proxy = proxyFor(settings.baseUrl);
    const [baseURL, query] = settings.baseUrl.split('?');
    this.client = new OpenAI({
      baseURL,
      defaultQuery: Object.fromEntries(new URLSearchParams(query)),
      apiKey: 'set by the transport',
      maxRetries: 0,
      // The longest that a timer takes: `deadlines` keeps the time.
      timeout: 2 ** 31 - 1,
      logLevel: 'off',
      fetch: transport(this.#key),
    });
  }

  complete(request: ChatRequest, { priority = 0, admit = admitAll }: Turn = {}): Promise<ChatReply> {
    const waiting = this.waiting;
    const call = async (): Promise<ChatReply> => {
      if (waiting.failure) throw waiting.failure;
      try {
        return await this.completeWithRetries(request, admit);
      } catch (error) {
        waiting.failure = error;
        if (this.waiting === waiting) this.waiting = {};
        throw error;
      }
    };
    return this.queue.add(call, { priority, throwOnTimeout: true });
  }

  private async completeWithRetries(request: ChatRequest, admit: Admit): Promise<ChatReply> {
    const given = request.maxTokens ?? this.settings.maxTokens;
    for (let failures = 0, cap = given ?? this.defaultCap; ;) {
      const pass = await admit(cap);
      if (!pass) return notSent(request);
      const body = this.bodyOf(request, pass.cap);
      const sent = await this.deadlines.keep((late) => this.send(body, request, late));
      const outcome = 'text' in sent ? sent : (replyIn(sent, request, pass.cap) ?? sent);
      const isKept = await pass.settle('text' in outcome ? outcome : (outcome.bill ?? billOf(outcome)));
      this.wasReached ||= 'text' in outcome || outcome.status !== 0 || !UNREACHABLE.test(outcome.body);
      if ('text' in outcome) {
        this.deadlines.advance();
        if (!isKept) continue;
        // What a long prompt that the run can do without leaves room for says nothing of the others.
        if (given === undefined && !request.isOptional) this.defaultCap = Math.min(this.defaultCap, cap);
        if (!('text' in sent) || !promptWasCut(request, outcome)) return outcome;
        if (request.isOptional) return { ...outcome, text: '' };
        const body = `It read only ${outcome.promptTokens} tokens, and dropped the rest.`;
        throw new PermanentError(this.explain('context', { status: 200, body }));
      }
      const cause = causeOf(outcome) as Failure;
      // A parameter or a default cap that the server refuses is changed, and the call is tried again at no cost in retries.
      const rejected = cause === 'request' ? rejectedParameters(outcome, body) : [];
      if (rejected.length > 0) rejected.forEach((name) => this.rejected.add(name));
      else if (given === undefined && pass.cap > MIN_DEFAULT_CAP && objectsToCap(outcome, pass.cap)) {
        cap = Math.ceil(pass.cap / 2);
        if (askedWait(outcome.headers)) await sleep(waitBeforeRetry(outcome, 0));
      } else if (cause === 'context' && request.isOptional) return emptyReply(request);
      else if (cause !== 'transient') throw new PermanentError(this.explain(cause, outcome));
      else if (!this.wasReached && failures > 0) throw new PermanentError(this.explain('unreachable', outcome));
      else if (failures === RETRIES) throw new Error(this.explain(cause, outcome));
      else await sleep(waitBeforeRetry(outcome, failures++));
    }
  }

  private bodyOf({ messages, tools, seed, stop, opening }: ChatRequest, maxTokens: number): Body {
    const { model, temperature, topP, reasoningEffort } = this.settings;
    // The older name goes first: a server that does not know the newer one ignores it, and writes without limit.
    const cap = this.rejected.has('max_tokens') ? 'max_completion_tokens' : 'max_tokens';
    const options = Object.entries({
      [cap]: maxTokens,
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

  private async send(
    body: Body,
    request: ChatRequest,
    late: AbortSignal,
  ): Promise<ChatReply | (Fault & { bill?: Bill })> {
    try {
      const { data, response } = await this.client.chat.completions.create(body, { signal: late }).withResponse();
      const answer: unknown = data;
      const reply = readCompletion(answer, request, response.headers);
      if (reply) return { ...reply, text: withoutKey(reply.text, this.#key) };
      const error = errorIn(answer);
      const code = Number(Object(error).code);
      // A web page is a wrong address.
      const status = typeof answer === 'string' ? 200 : code >= 400 && code < 600 ? code : 502;
      const said = withoutKey(JSON.stringify(error ?? answer ?? null), this.#key);
      return { status, body: said, bill: billOfFailure(answer, response.headers) };
    } catch (error) {
      if (late.aborted) return { status: 0, body: TIMED_OUT };
      if (error instanceof OpenAI.APIError && error.status) {
        return { status: error.status, headers: error.headers, body: withoutKey(error.error.body, this.#key) };
      }
      let root = error;
      while (root instanceof Error && root.cause) root = root.cause;
      return { status: 0, body: withoutKey(messageOf(root) || Object(root).code || messageOf(error), this.#key) };
    }
  }

  private explain(cause: Failure | 'unreachable', { status, body }: Fault): string {
    const { baseUrl, model } = this.settings;
    const said = `(${status ? `status ${status}: ` : ''}${wordsOf(body)})`;
    switch (cause) {
      case 'key':
        // The server's words are left out: they often quote a part of the key.
        return this.#key
          ? `${baseUrl} refused the key in ${this.#key.variable} for "${model}" (status ${status}). Set a valid key.`
          : this.settings.keyVariable
            ? `${baseUrl} wants a key (status ${status}). Name the variable that holds it with --key-variable.`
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
        return this.proxy
          ? `${baseUrl} cannot be reached through the proxy ${this.proxy.host} ${said}. Check the proxy and --base-url, or add the server to NO_PROXY.`
          : `${baseUrl} cannot be reached ${said}. Start the server, or check --base-url.`;
      case 'transient':
        return `${baseUrl} gave no reply in ${RETRIES + 1} tries ${said}. ${adviceOn({ status, body })}`;
    }
  }
}

/** A filter refuses this prompt only, and would refuse it again on every resume. */
function replyIn(fault: Fault, request: ChatRequest, cap: number): ChatReply | undefined {
  const cause = causeOf(fault);
  return cause === 'filter' ? emptyReply(request) : cause === 'cut-off' ? emptyReply(request, cap) : undefined;
}

function billOf({ status, body }: Fault): Bill {
  return (status === 0 && !UNREACHABLE.test(body)) || GATEWAY_TIMEOUTS.includes(status) ? 'lost' : 'free';
}

function adviceOn({ status, body }: Fault): string {
  if (body === TIMED_OUT) return 'Raise --timeout, or lower --max-tokens.';
  return RATE_LIMITED.includes(status)
    ? 'Lower --concurrency or --max-tokens, or go on later.'
    : 'Check that the server is up.';
}

/** Sends our headers alone, whatever OPENAI_* variables the client has read. */
function transport(key: Key | undefined): typeof globalThis.fetch {
  return async (url, init) => {
    const headers = {
      'content-type': 'application/json',
      ...(key && { authorization: `Bearer ${key.value}` }),
      // Azure's older paths take a key under this name.
      ...(key && String(url).includes('?api-version=') && { 'api-key': key.value }),
    };
    const response = await send(String(url), {
      method: 'POST',
      body: init?.body as string,
      signal: init?.signal,
      headers,
    });
    // Read here, so that the timeout covers the body too.
    const body = await boundedText(response);
    // The client keeps only a body's `error` field, and not every server uses one.
    const text = response.ok ? body : JSON.stringify({ error: { body } });
    return new Response(text || null, { status: response.status, headers: [...response.headers] });
  };
}

async function boundedText({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    if ((bytes += chunk.length) > MAX_BODY_BYTES) throw new Error(`its answer passed ${MAX_BODY_BYTES / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
