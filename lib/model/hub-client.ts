/** What a Hugging Face hub says about a file, from one HEAD request. */
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { InputError } from '../errors.js';
import { pauseAfter, reasonOf, request, throwIfBusy, type Checksum } from '../network/download.js';

export const COMMIT = /^[0-9a-f]{40}$/;
/** A HEAD request is small, so a few short tries tell a dead network from a slow one. */
const HEAD_MILLISECONDS = 10_000;
const HEAD_ATTEMPTS = 3;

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
  const { status, headers } = await head(fileUrl(id, revision, name));
  const code = headers.get('x-error-code');
  if (code === 'GatedRepo') {
    throw new InputError(
      `The model "${id}" is gated. Accept its terms at ${endpoint()}/${id}, and set HF_TOKEN to a token of that account, or run "hf auth login".`,
    );
  }
  if (status === 404 && (code === null || code === 'EntryNotFound')) return undefined;
  if (status >= 400) throw unknownModel(id, revision);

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

/** A hub does not tell an unknown model from a private one. */
export function unknownModel(id: string, revision: string): InputError {
  const token = hubToken() ? 'check that HF_TOKEN, or your saved token, is valid and may read it' : 'set HF_TOKEN';
  return new InputError(
    `There is no folder "${id}", and ${endpoint()} offers no model of that name` +
      `${revision === 'main' ? '' : ` at revision ${revision}`} with a config.json. ` +
      `Check the spelling (owner/name). For a private or gated model, ${token}.`,
  );
}

async function head(url: string): Promise<Response> {
  const token = hubToken();
  for (let attempt = 1; ; attempt++) {
    try {
      const response = await request(url, {
        method: 'HEAD',
        token,
        signal: AbortSignal.timeout(HEAD_MILLISECONDS),
        // A large file redirects to storage, whose own ETag is not the file's hash.
        stopAt: ({ headers }) => headers.has('x-linked-size'),
      });
      throwIfBusy(response);
      return response;
    } catch (error) {
      if (error instanceof InputError) throw error;
      if (attempt === HEAD_ATTEMPTS) {
        throw new HubUnreachable(
          `Could not reach ${endpoint()}: ${reasonOf(error)}. Check the network, set HF_ENDPOINT to a mirror, or give a model's folder.`,
        );
      }
      await pauseAfter(error, 250 * attempt);
    }
  }
}
