// JSON read with nothing lost. JSON.parse rounds long numbers, and keeps only the last of two fields with one name.
import { randomUUID } from 'node:crypto';
import { InputError } from '../errors.js';

/** Far more than a tool's schema needs, and far less than would overflow the stack. */
const MAX_NESTING = 100;
/** Tells a number that travels as a string from the file's own strings. */
const MARK = randomUUID();

/** A number that JavaScript would spell differently from the file, such as 1.50 or 12157665459056928801. */
export class Numeral {
  constructor(readonly digits: string) {}

  /** Text where a number would lose the value. A fraction is as near as any reader of JSON gets. */
  toJSON(): number | string {
    const value = Number(this.digits);
    return /^-?\d+$/.test(this.digits) || !Number.isFinite(value) ? this.digits : value;
  }
}

export function parseJson(text: string, place: string): unknown {
  try {
    const marked = withMarkedNumbers(text, place);
    // The file's own text is parsed in any case, so that an error quotes it.
    const value: unknown = JSON.parse(text);
    if (marked === text) return value;
    return JSON.parse(marked, (_, item) =>
      typeof item === 'string' && item.startsWith(MARK) ? new Numeral(item.slice(MARK.length)) : item,
    );
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new InputError(`${place} is not JSON: ${error.message}. Mend it, or export the file again.`);
  }
}

/** Puts each `Numeral` in a marked string. On the way it refuses deep nesting, and a field that is given twice. */
function withMarkedNumbers(text: string, place: string): string {
  const tokens = /["[\]{}:]|-?\d[\d.eE+-]*/g;
  const open: Set<string>[] = [];
  let [marked, copied, string] = ['', 0, ''];
  for (let match; (match = tokens.exec(text));) {
    const [token] = match;
    if (token === '"') {
      tokens.lastIndex = stringEnd(text, match.index);
      string = text.slice(match.index, tokens.lastIndex);
    } else if (token === ':') {
      if (open.at(-1)?.has(string)) throw new InputError(`${place} has two fields named ${string}. Remove one.`);
      if (string) open.at(-1)?.add(string);
      string = '';
    } else if ('[{'.includes(token)) {
      if (open.push(new Set()) > MAX_NESTING) {
        throw new InputError(
          `${place} has lists or objects nested over ${MAX_NESTING} deep. Give such a value as text.`,
        );
      }
    } else if (']}'.includes(token)) {
      open.pop();
    } else if (String(Number(token)) !== token) {
      marked += `${text.slice(copied, match.index)}"${MARK}${token}"`;
      copied = tokens.lastIndex;
    }
  }
  return marked + text.slice(copied);
}

/** A loop, since a regular expression overflows the stack on millions of escapes. */
function stringEnd(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}

/** Compact JSON, in which every number has the file's digits. */
export function jsonText(value: unknown): string {
  if (value instanceof Numeral) return value.digits;
  if (Array.isArray(value)) return `[${value.map(jsonText).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value ?? null);
  const fields = Object.entries(value).map(([name, item]) => `${JSON.stringify(name)}:${jsonText(item)}`);
  return `{${fields.join(',')}}`;
}

export function hasNumeral(value: unknown): boolean {
  return value instanceof Numeral || (typeof value === 'object' && !!value && Object.values(value).some(hasNumeral));
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Numeral);
}

/** Text as it is, and any other value as JSON. */
export function asText(value: unknown): string {
  return typeof value === 'string' ? value : jsonText(value);
}
