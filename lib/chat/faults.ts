// What a server's refusal means. Servers agree on little but the status, so their words are read as well.
import { askedWait } from '../network/http.js';

export interface Fault {
  /** 0 when no whole response came. */
  status: number;
  body: string;
  headers?: Headers;
}

export type Cause = 'key' | 'credit' | 'address' | 'context' | 'filter' | 'cut-off' | 'request' | 'transient';

/** The statuses under which a transient fault is a rate limit. */
export const RATE_LIMITED = [402, 413, 429];

const NO_CREDIT =
  /insufficient.(quota|balance|credit|fund)|out of credit|credit balance|billing.hard.limit|budget limit exceeded|key limit exceeded/i;
const LONG_PROMPT = /context.(length|size|window)|prompt is too long/i;
const FILTERED = /content_filter|content_policy|invalid_prompt|moderation|flagged|request blocked/i;
const CAP_REACHED = /output limit was reached|max_tokens was reached|max_tokens_exceeded/i;
const RATE_LIMIT = /rate.limit|tokens per min/i;
const NAMES_CAP = /max.?(completion|new|output)?.?tokens|output tokens|in the (completion|output)/i;
/** A server may ask for hours. The run then fails sooner, and can be resumed. */
const MAX_WAIT_MS = 120_000;
/** Each later wait is twice as long. Rate limits are mostly counted by the minute, so those waits add up to one. */
const FIRST_WAIT_MS = { rateLimit: 2000, other: 500 };
/** The characters of a server's explanation that a message quotes. A proxy may send a whole page. */
const MAX_QUOTED = 500;

export function causeOf({ status, body, headers }: Fault): Cause {
  // These quote the prompt, whose own words must not be read as the server's.
  if (status === 403 && FILTERED.test(body)) return 'filter';
  // OpenRouter holds back credit for the calls in flight.
  if (status === 402 && (headers?.has('retry-after') || /in_flight_budget/.test(body))) return 'transient';
  // Google words a rate limit as OpenAI words an empty account, but adds when to retry.
  const quotaIsSpent =
    /exceeded your current quota/i.test(body) && !/retry/i.test(body) && !headers?.has('retry-after');
  if (status === 402 || NO_CREDIT.test(body) || quotaIsSpent) return 'credit';
  if (status === 401 || status === 403 || /api.key.(not valid|invalid)|incorrect api key/i.test(body)) return 'key';
  if ([0, 408, 409, 429].includes(status) || (status === 413 && RATE_LIMIT.test(body))) return 'transient';
  if (CAP_REACHED.test(body)) return 'cut-off';
  if (status === 413 || LONG_PROMPT.test(body)) return 'context';
  if (status >= 500) return 'transient';
  if (status < 400 || status === 404 || status === 405) return 'address';
  return FILTERED.test(body) ? 'filter' : 'request';
}

/** Whether a lower cap on tokens could avoid the fault. A model, a context, a balance and a rate limit each bound what may be asked for. */
export function objectsToCap(fault: Fault, cap: number): boolean {
  const words = wordsOf(fault.body);
  const [, limit, requested] = /Limit (\d+), Requested (\d+)/.exec(words) ?? [];
  if (limit) return Number(requested) > Number(limit) && Number(requested) - cap < Number(limit);
  const isAboutSize = ['request', 'context', 'credit'].includes(causeOf(fault));
  return isAboutSize && (NAMES_CAP.test(words) || words.includes(`${cap}`));
}

/** The parameters that a call can do without, of which the server complains. */
export function rejectedParameters({ body }: Fault, sent: object): string[] {
  const words = wordsOf(body);
  const unknownCap = /max_completion_tokens|unsupported|not supported/i.test(words) && !/too large/i.test(words);
  return ['seed', 'temperature', 'top_p', 'stop', ...(unknownCap ? ['max_tokens'] : [])].filter(
    (name) => name in sent && new RegExp(`\\b${name}\\b`, 'i').test(words),
  );
}

/** The server's own explanation, on one line. */
export function wordsOf(body: string): string {
  let words: unknown = body;
  try {
    const [json] = [JSON.parse(body)].flat();
    words = json.error?.message ?? json.message ?? json.error ?? body;
  } catch {
    // A proxy's page is not JSON, and is quoted as it is.
  }
  return (typeof words === 'string' ? words : body)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, MAX_QUOTED);
}

export function waitBeforeRetry({ status, headers }: Fault, failures: number): number {
  const backoff = (RATE_LIMITED.includes(status) ? FIRST_WAIT_MS.rateLimit : FIRST_WAIT_MS.other) * 2 ** failures;
  return Math.min(askedWait(headers) ?? backoff, MAX_WAIT_MS);
}
