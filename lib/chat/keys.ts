import { InputError } from '../errors.js';
import { OPENAI_URL } from './settings.js';

export type Environment = Record<string, string | undefined>;

/** A shorter value, such as "none", is a placeholder. Hiding it would damage ordinary words. */
export const SHORTEST_SECRET = 8;

/** In place of a variable's name: the server gets no key. */
export const NO_KEY = 'none';

export interface Key {
  variable: string;
  value: string;
}

/**
 * The key that may be sent to an endpoint, which is that in `variable` if one is named. Else SKERRY_API_KEY is for whichever endpoint the command names.
 * OPENAI_API_KEY is usually set for other tools, so it goes only to its own service.
 */
export function keyFor(baseUrl: string, env: Environment, variable?: string): Key | undefined {
  if (variable === NO_KEY) return undefined;
  if (variable !== undefined) {
    const named = read(variable, env);
    if (named) return named;
    throw new InputError(`${variable} is not set, and --key-variable names it for ${baseUrl}. Set it to that key.`);
  }
  const { origin } = new URL(baseUrl);
  const service = env.OPENAI_BASE_URL?.trim() || OPENAI_URL;
  const isOwnService = URL.canParse(service) && new URL(service).origin === origin;
  const key = read('SKERRY_API_KEY', env) ?? (isOwnService ? read('OPENAI_API_KEY', env) : undefined);
  if (key || baseUrl !== OPENAI_URL) return key;
  throw new InputError(
    isOwnService
      ? `${OPENAI_URL} needs a key. Set OPENAI_API_KEY, or name another server with --base-url.`
      : 'OPENAI_BASE_URL names another server, and Skerry calls only a server that the command names. ' +
          "Pass that address as --base-url, or set SKERRY_API_KEY to a key of OpenAI's.",
  );
}

function read(variable: string, env: Environment): Key | undefined {
  const value = env[variable]?.trim();
  if (!value) return undefined;
  // Checked here because fetch's own complaint would quote the key.
  if (/[^!-~]/.test(value)) throw new InputError(`${variable} holds a space or a non-ASCII character. Copy it again.`);
  return { variable, value };
}

/** Some servers echo the key. */
export function withoutKey(text: string, key: Key | undefined): string {
  return key && key.value.length >= SHORTEST_SECRET ? text.replaceAll(key.value, '[key]') : text;
}
