// JSON read with nothing lost. JSON.parse rounds long numbers, and keeps only the last of two fields with one name.
import { randomUUID } from 'node:crypto';
import { InputError, messageOf } from '../errors.js';

/** Far more than a tool's schema needs, and far less than would overflow the stack. */
const MOST_NESTING = 100;
const TOKEN = /(?<string>"[^"\\]*(?:\\.[^"\\]*)*")(?<colon>\s*:)?|(?<number>-?\d[\d.eE+-]*)|[[\]{}]/g;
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
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new InputError(`${place} is not JSON: ${messageOf(error)}. Mend it, or export the file again.`);
  }
  const open: (Set<string> | undefined)[] = [];
  const pieces: string[] = [];
  let from = 0;
  for (const { 0: token, index, groups } of text.matchAll(TOKEN)) {
    const { string, colon, number } = groups!;
    if (colon) {
      const name: string = JSON.parse(string);
      if (open.at(-1)!.has(name)) throw new InputError(`${place} has two fields named ${string}. Remove one.`);
      open.at(-1)!.add(name);
    } else if (number && String(Number(number)) !== number) {
      pieces.push(text.slice(from, index), `"${MARK}${number}"`);
      from = index + number.length;
    } else if (token === ']' || token === '}') {
      open.pop();
    } else if (!string && !number && open.push(token === '{' ? new Set() : undefined) > MOST_NESTING) {
      throw new InputError(
        `${place} has lists or objects nested over ${MOST_NESTING} deep. Give such a value as text.`,
      );
    }
  }
  if (pieces.length === 0) return value;
  return JSON.parse(pieces.join('') + text.slice(from), (_, item) =>
    typeof item === 'string' && item.startsWith(MARK) ? new Numeral(item.slice(MARK.length)) : item,
  );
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
