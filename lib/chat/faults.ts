// What a server's refusal means. Servers agree on little but the status, so their words are read as well.

export interface Fault {
  /** 0 when no whole response came. */
  status: number;
  body: string;
  headers?: Headers;
}

export type Cause = 'key' | 'credit' | 'address' | 'context' | 'filter' | 'request' | 'passing';

const NO_CREDIT = /insufficient.(quota|balance|credit|fund)|out of credit|credit balance|billing.hard.limit/i;
const LONG_PROMPT = /context.(length|size|window)|prompt is too long/i;
const MOST_WAIT_MS = 120_000;

export function causeOf({ status, body, headers }: Fault): Cause {
  // Google words a rate limit as OpenAI words an empty account, but adds when to retry.
  const quotaIsSpent =
    /exceeded your current quota/i.test(body) && !/retry/i.test(body) && !headers?.has('retry-after');
  if (status === 402 || NO_CREDIT.test(body) || quotaIsSpent) return 'credit';
  if (status === 401 || status === 403 || /api.key.(not valid|invalid)|incorrect api key/i.test(body)) return 'key';
  if ([0, 408, 409, 429].includes(status)) return 'passing';
  if (status === 413 || LONG_PROMPT.test(body)) return 'context';
  if (status >= 500) return 'passing';
  if (status < 400 || status === 404 || status === 405) return 'address';
  return /content_filter|content_policy|invalid_prompt/.test(body) ? 'filter' : 'request';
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
    .slice(0, 500);
}

export function waitBeforeRetry({ status, headers }: Fault, failures: number): number {
  const asked = headers?.get('retry-after') ?? '';
  const ms = /^[\d.]+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now();
  // Rate limits are mostly counted by the minute, so those waits add up to one.
  const backoff = (status === 429 ? 2000 : 500) * 2 ** failures;
  return Math.min(Number.isNaN(ms) ? backoff : Math.max(ms, 0), MOST_WAIT_MS);
}
