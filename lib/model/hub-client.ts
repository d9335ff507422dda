/** What a Hugging Face hub says about a repository and its files. */
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { z } from 'zod';
import { InputError } from '../errors.js';
import { pauseAfter, reasonOf, request, throwIfBusy, type Checksum } from '../network/download.js';

export const COMMIT = /^[0-9a-f]{40}$/;
/** A dataset's id begins with this, as its address does. A model's has no prefix. */
export const DATASETS = 'datasets/';
/** These requests are small, so a few short tries tell a dead network from a slow one. */
const ASK_MILLISECONDS = 10_000;
const ASK_ATTEMPTS = 3;
/** A page lists a thousand files, and a task has far fewer. */
const MAX_PAGES = 20;

export interface HubFile {
  commit: string;
  size: number;
  checksum: Checksum;
}

/** The hub gave no answer, or may not be asked. */
export class HubUnreachable extends Error {}

function isOn(variable: string): boolean {
  return /^(1|on|yes|true)$/i.test(process.env[variable] ?? '');
}

export function isOffline(): boolean {
  return isOn('HF_HUB_OFFLINE');
}

/** Where Hugging Face's own tools keep something: at the path that is `given`, or else under this name in their folder. */
export function huggingFacePath(given: string | undefined, name: string): string {
  const { HF_HOME, XDG_CACHE_HOME } = process.env;
  return expandHome(given || join(HF_HOME || join(XDG_CACHE_HOME || '~/.cache', 'huggingface'), name));
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[\\/])/, homedir);
}

/** HF_TOKEN, or else the token that `hf auth login` saved. */
export function hubToken(): string | undefined {
  const given = process.env.HF_TOKEN?.trim();
  const file = huggingFacePath(process.env.HF_TOKEN_PATH, 'token');
  const token = given || (isOn('HF_HUB_DISABLE_IMPLICIT_TOKEN') ? '' : savedToken(file));
  // `fetch` would refuse such a header too, but with the token in its message.
  if (/[^!-~]/.test(token))
    throw new InputError(`${given ? 'HF_TOKEN' : file} holds a space or a special character. Copy it again.`);
  return token || undefined;
}

function savedToken(file: string): string {
  try {
    return readFileSync(file, 'utf8').trim();
  } catch {
    // A public model needs none, and the refusal of any other says how to give one.
    return '';
  }
}

function endpoint(): string {
  const address = (process.env.HF_ENDPOINT?.trim() || 'https://huggingface.co').replace(/\/+$/, '');
  if (!/^https?:\/\/[^@]+$/.test(address) || !URL.canParse(address)) {
    throw new InputError('HF_ENDPOINT must be an address such as https://huggingface.co. A token goes in HF_TOKEN.');
  }
  return address;
}

export function fileUrl(id: string, revision: string, name: string): string {
  return [endpoint(), id, 'resolve', ...[revision, ...name.split('/')].map(encodeURIComponent)].join('/');
}

/** Undefined if the repository has no such file. */
export async function describeFile(id: string, revision: string, name: string): Promise<HubFile | undefined> {
  const { response } = await ask(fileUrl(id, revision, name), 'HEAD');
  if (!isFound(response, id, revision)) return undefined;
  const { headers } = response;

  const hex = (headers.get('x-linked-etag') ?? headers.get('etag') ?? '').replace(/^W\/|"/g, '');
  const size = headers.get('x-linked-size') ?? headers.get('content-length');
  const commit = headers.get('x-repo-commit') ?? revision;
  if (!/^([0-9a-f]{40}|[0-9a-f]{64})$/.test(hex) || size === null || !COMMIT.test(commit)) {
    throw new HubUnreachable(
      `${endpoint()} does not state the commit, size and hash of ${name}, as a hub does. Check HF_ENDPOINT and any proxy.`,
    );
  }
  return { commit, size: Number(size), checksum: { kind: hex.length === 64 ? 'sha256' : 'git', hex } };
}

/** The pages of the API's answer at a route of a dataset. There are none if the route names nothing. */
export async function askApi<T>(id: string, revision: string, route: string, schema: z.ZodType<T>): Promise<T[]> {
  const pages: T[] = [];
  for (let url: URL | undefined = new URL(`${endpoint()}/api/${id}/${route}`); url;) {
    if (pages.length === MAX_PAGES) throw new InputError(`hf://${id} has too many files to list. Name a folder in it.`);
    const { response, body } = await ask(url.href);
    if (!isFound(response, id, revision)) break;
    const { data } = schema.safeParse(body);
    if (!data)
      throw new HubUnreachable(`${endpoint()} does not answer as a hub does. Check HF_ENDPOINT and any proxy.`);
    pages.push(data);
    // Only the link's query is taken: a mirror's link may name another host, which must not get the token.
    const next = /<[^>?]*(\?[^>]*)>\s*;\s*rel="?next/.exec(response.headers.get('link') ?? '');
    url = next ? new URL(next[1], url) : undefined;
  }
  return pages;
}

/** False if the repository lacks what was asked for. Throws if the repository itself is not to be had. */
function isFound({ status, headers }: Response, id: string, revision: string): boolean {
  const code = headers.get('x-error-code');
  if (code === 'GatedRepo') {
    throw new InputError(
      `The ${id.startsWith(DATASETS) ? `dataset hf://${id}` : `model "${id}"`} is gated. Accept its terms at ${endpoint()}/${id}, and set HF_TOKEN to a token of that account, or run "hf auth login".`,
    );
  }
  if (status === 404 && (code === null || code === 'EntryNotFound')) return false;
  if (status >= 400) throw unknownRepository(id, revision);
  return true;
}

/** A hub does not tell an unknown repository from a private one. */
export function unknownRepository(id: string, revision: string): InputError {
  const token = hubToken() ? 'check that HF_TOKEN, or your saved token, is valid and may read it' : 'set HF_TOKEN';
  const at = revision === 'main' ? '' : ` at revision ${revision}`;
  if (id.startsWith(DATASETS)) {
    return new InputError(
      `${endpoint()} offers no dataset ${id.slice(DATASETS.length)}${at}. Check the spelling. For a private one, ${token}.`,
    );
  }
  return new InputError(
    `There is no folder "${id}", and ${endpoint()} offers no model of that name` +
      `${at} with a config.json. ` +
      `Check the spelling (owner/name). For a private or gated model, ${token}.`,
  );
}

/** The body is undefined unless it is JSON. */
async function ask(url: string, method?: 'HEAD'): Promise<{ response: Response; body: unknown }> {
  const token = hubToken();
  for (let attempt = 1; ; attempt++) {
    try {
      const response = await request(url, {
        method,
        token,
        signal: AbortSignal.timeout(ASK_MILLISECONDS),
        // A large file redirects to storage, whose own ETag is not the file's hash.
        stopAt: ({ headers }) => headers.has('x-linked-size'),
      });
      throwIfBusy(response);
      if (method) return { response, body: undefined };
      const body = await response
        .json()
        .catch((error) => (error instanceof SyntaxError ? undefined : Promise.reject(error)));
      return { response, body };
    } catch (error) {
      if (error instanceof InputError) throw error;
      if (attempt === ASK_ATTEMPTS) {
        throw new HubUnreachable(
          `Could not reach ${endpoint()}: ${reasonOf(error)}. Check the network, set HF_ENDPOINT to a mirror, or give a folder on this machine.`,
        );
      }
      await pauseAfter(error, 250 * attempt);
    }
  }
}
