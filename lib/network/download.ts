import { constants } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, InputError, messageOf, PermanentError } from '../errors.js';
import { shortHash } from '../hash.js';
import { digestOf, sizeOf, type DigestKind } from '../files.js';
import { askedWait, send } from './http.js';
import { makeOnce } from '../process/lock.js';

/** In bytes. */
export interface Progress {
  file: string;
  done: number;
  total: number;
}

export type OnProgress = (progress: Progress) => void;

export interface Checksum {
  kind: DigestKind;
  hex: string;
}

export interface Download {
  url: string;
  path: string;
  checksum: Checksum;
  /** Sent to the origin of `url` and to no other. */
  token?: string;
  onProgress?: OnProgress;
  /** Default: `STALL_MS`. */
  stallMs?: number;
}

/** Attempts in a row that may bring no new bytes. */
const ATTEMPTS = 5;
/** The wait after a failure starts from this and doubles, to three seconds in all. */
const BACKOFF_MS = 100;
/** A connection that is silent for this long has been dropped on the way, and is made again. */
const STALL_MS = 30_000;
/** A hub redirects once or twice, so more than this is a loop. */
const MAX_REDIRECTS = 10;
/** Hugging Face counts requests over five minutes. */
const MOST_WAIT_MS = 310_000;

/** Fetches a file unless it is there. It appears under its name only when whole and checked. */
export async function download(job: Download): Promise<void> {
  const scratch = join(dirname(job.path), '.partial', shortHash(`${basename(job.path)} ${job.checksum.hex}`));
  const part = join(scratch, 'bytes');
  const isThere = async (): Promise<boolean> => (await sizeOf(job.path)) !== undefined;
  await makeOnce(scratch, isThere, async () => {
    await fetchChecked(job, part);
    await rename(part, job.path);
  });
}

async function fetchChecked(job: Download, part: string): Promise<void> {
  // The second round starts from nothing, in case the damage lay in bytes kept from an earlier try.
  for (let round = 0; round < 2; round++) {
    await fetchPatiently(job, part);
    if ((await digestOf(part, job.checksum.kind)) === job.checksum.hex) return;
    await rm(part);
  }
  throw new PermanentError(
    `${shown(job.url)} does not match its checksum, twice over. A proxy or mirror may be changing it; nothing was kept.`,
  );
}

async function fetchPatiently(job: Download, part: string): Promise<void> {
  let furthest = (await sizeOf(part)) ?? 0;
  for (let failures = 1; ; failures++) {
    try {
      return await fetchRest(job, part);
    } catch (error) {
      if (
        error instanceof PermanentError ||
        error instanceof InputError ||
        hasCode(error, 'ENOSPC', 'EDQUOT', 'EACCES', 'EROFS')
      )
        throw error;
      const reached = (await sizeOf(part)) ?? 0;
      if (reached > furthest) [furthest, failures] = [reached, 0];
      if (failures >= ATTEMPTS) {
        throw new Error(`Could not download ${shown(job.url)}: ${reasonOf(error)}. Run again to continue it.`);
      }
      await pauseAfter(error, BACKOFF_MS * 2 ** failures);
    }
  }
}

async function fetchRest({ url, path, token, onProgress, stallMs = STALL_MS }: Download, part: string): Promise<void> {
  const file = await open(part, constants.O_WRONLY | constants.O_CREAT);
  const abort = new AbortController();
  const stall = setTimeout(() => abort.abort(new Error('the connection went silent')), stallMs);
  try {
    let done = (await file.stat()).size;
    const response = await request(url, {
      token,
      signal: abort.signal,
      headers: done ? { range: `bytes=${done}-` } : {},
    });
    // Nothing lies past what we have; the checksum decides whether that is the file.
    if (response.status === 416 && done > 0) return;
    throwIfBusy(response);
    if (!response.ok)
      throw new PermanentError(`Could not download ${shown(url)}: the server answered ${response.status}.`);
    if (response.status !== 206) await file.truncate((done = 0));

    const total = done + Number(response.headers.get('content-length'));
    for await (const chunk of response.body ?? []) {
      // Written by position, so that two machines which share a cache folder write the same bytes to the same place.
      for (let at = 0; at < chunk.length;)
        at += (await file.write(chunk, at, chunk.length - at, done + at)).bytesWritten;
      done += chunk.length;
      stall.refresh();
      onProgress?.({ file: basename(path), done, total: Math.max(total, done) });
    }
    await file.sync();
  } finally {
    clearTimeout(stall);
    abort.abort();
    await file.close();
  }
}

interface RequestOptions {
  method?: 'HEAD';
  headers?: Record<string, string>;
  token?: string;
  signal: AbortSignal;
  /** Accepts a redirect as the answer. */
  stopAt?: (response: Response) => boolean;
}

/** `fetch`, following redirects by hand so that the token stays with the first origin. */
export async function request(url: string, { token, headers, stopAt, ...init }: RequestOptions): Promise<Response> {
  let target = new URL(url);
  const { origin } = target;
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const authorization = token && target.origin === origin ? { authorization: `Bearer ${token}` } : undefined;
    const response = await send(target, {
      ...init,
      headers: { 'accept-encoding': 'identity', ...headers, ...authorization },
    });
    const location = response.headers.get('location');
    if (!location || response.status < 300 || response.status > 399 || stopAt?.(response)) return response;
    await response.body?.cancel();
    target = new URL(location, target);
  }
  throw new PermanentError(`${shown(url)} redirects without end.`);
}

/** An answer that may be another if we ask again. */
class Busy extends Error {
  constructor(readonly response: Response) {
    super(`the server answered ${response.status}`);
  }
}

export function throwIfBusy(response: Response): void {
  if (response.status === 408 || response.status === 429 || response.status >= 500) throw new Busy(response);
}

/** Waits as long as a busy server asked, and otherwise for the `usual` milliseconds. */
export async function pauseAfter(error: unknown, usual: number): Promise<void> {
  const asked = error instanceof Busy && askedWait(error.response.headers);
  if (!asked) return sleep(usual);
  const wait = Math.min(asked, MOST_WAIT_MS);
  process.emitWarning(
    `${new URL(error.response.url).host} is busy, and is asked again in ${Math.ceil(wait / 1000)} s.`,
  );
  await sleep(wait);
}

/** `fetch` says only "fetch failed", and keeps the reason in `cause`. */
export function reasonOf(error: unknown): string {
  return messageOf((error as Error).cause ?? error) || 'no connection';
}

/** Without credentials or query, which may be secret. */
function shown(url: string): string {
  const { origin, pathname } = new URL(url);
  return origin + pathname;
}
