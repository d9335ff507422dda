import { z } from 'zod';
import { InputError } from './errors.js';

export const seedSetting = z.int().min(0).default(0).describe('a number that decides everything random in the run');
export const presetSetting = z
  .enum(['paper'])
  .optional()
  .describe("use the paper's settings; any other flag overrides them");
export const nameSetting = z.string().optional().describe("the run's name (default: its input's name, with a number)");

/** The command-line spelling of a setting: `maxTokens` is `--max-tokens`. */
export function flagOf(setting: string): string {
  return `--${setting.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

/** Checks settings against their schema. An undefined setting takes its value from `preset`, or else its default. */
export function parseSettings<Schema extends z.ZodType>(
  schema: Schema,
  given: object,
  preset: object = {},
): z.output<Schema> {
  const defined = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
  const parsed = schema.safeParse({ ...preset, ...defined });
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues;
  if (path.length === 0) throw new InputError(`${message}.`);
  const name = String(path[0]);
  // A flag that can be repeated gives a list even of one text. An address or a key's variable may hold a key by mistake.
  const shown = defined[name]?.length === 1 && typeof defined[name][0] === 'string' ? defined[name][0] : defined[name];
  const value = name in defined && !/url|key/i.test(name) ? ` cannot be ${JSON.stringify(shown)}` : '';
  throw new InputError(`${flagOf(name)}${value}: ${message.replace(/^Invalid (input|option): /, '')}.`);
}

/** As one word of a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
