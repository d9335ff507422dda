// The fields of one object in a task file. It knows which were never taken, so that none is dropped in silence.
import { InputError } from '../errors.js';
import { folded, listed } from '../tables/names.js';
import { isObject, parseJson } from './exact-json.js';

export const ANSWER = ['answer', 'answers'];
/** What other layouts call the reply. A last assistant message outranks them. */
export const REPLY = ['output', 'completion', 'response', 'target'];

export class Fields {
  readonly record: Record<string, unknown>;
  private readonly left: Set<string>;

  /** `shape` is what the object should look like. */
  constructor(
    json: unknown,
    readonly place: string,
    shape: string,
  ) {
    if (!isObject(json)) this.refuse(`needs an object such as ${shape}.`);
    this.record = json;
    this.left = new Set(Object.keys(json).filter((key) => !isEmpty(json[key])));
  }

  /** The file's spelling of the first of these names that holds something and has not been taken. */
  find(...names: string[]): string | undefined {
    for (const name of names) {
      if (this.left.has(name)) return name;
      for (const key of this.left) if (key.trim().toLowerCase() === name) return key;
    }
    return undefined;
  }

  take(...names: string[]): unknown {
    const key = this.find(...names);
    if (key === undefined) return undefined;
    this.left.delete(key);
    return this.record[key];
  }

  /** The value of a column that `flag` names, which the record must have. Undefined if it is empty. */
  takeColumn(name: string, flag: string): unknown {
    const keys = Object.keys(this.record);
    const key = keys.includes(name) ? name : keys.find((other) => folded(other) === folded(name));
    if (key === undefined) {
      this.refuse(`has no column "${name}". Its columns are: ${listed(keys)}. Choose one with ${flag}.`);
    }
    return this.left.delete(key) ? this.record[key] : undefined;
  }

  /** Tables, and ShareGPT's tools, hold a list as JSON text. */
  takeList(...names: string[]): unknown[] | undefined {
    const key = this.find(...names);
    const given = this.take(...names);
    const list = isListText(given) ? parseJson(given, `${this.place} in "${key}",`) : given;
    if (list !== undefined && !Array.isArray(list))
      this.refuse(`needs "${key}" to be a list. If it holds something else, rename it.`);
    return list;
  }

  untaken(): string[] {
    return [...this.left];
  }

  refuse(words: string): never {
    throw new InputError(`${this.place} ${words}`);
  }
}

export function isListText(value: unknown): value is string {
  return typeof value === 'string' && value.trimStart().startsWith('[');
}

/** Tables and data set exports give every row every field, and leave empty those that it lacks. */
function isEmpty(value: unknown): boolean {
  return value === null || (typeof value === 'string' && !value.trim());
}
