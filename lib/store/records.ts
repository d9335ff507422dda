import { PermanentError } from '../errors.js';
import { sha256 } from '../hash.js';
import { DamageError } from './damage.js';
import type { Store } from './store.js';

/**
 * A reader refuses a later format, which it would misread. Format 2 added guided noise and a second generator, format 3
 * the readout and adapters, and format 4 overlapping generations, stages and programs of several files.
 */
const FORMAT_VERSION = 4;

/**
 * The JSON records below one prefix of a store. A record never changes once written.
 * Each is two lines: a header with the format version and a checksum, then the value.
 * JSON has no NaN or Infinity: store null for them.
 */
export class Records {
  constructor(
    readonly store: Store,
    private readonly prefix: string,
  ) {}

  /** The records below `name`. */
  at(name: string): Records {
    return new Records(this.store, `${this.prefix}/${name}`);
  }

  async find<T>(name: string): Promise<T | undefined> {
    const bytes = await this.store.get(this.key(name));
    return bytes && decode<T>(this.key(name), bytes, this.store);
  }

  async read<T>(name: string): Promise<T> {
    const value = await this.find<T>(name);
    if (value === undefined) throw new DamageError(this.key(name), 'missing', this.store);
    return value;
  }

  /** Returns false if the name is taken. */
  async create(name: string, value: unknown): Promise<boolean> {
    return this.store.putIfAbsent(this.key(name), encode(value));
  }

  /** Does the work unless its record exists. Always returns what is stored, even after losing a race. */
  async once<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    const found = await this.find<T>(name);
    if (found !== undefined) return found;
    return this.settle(name, await work());
  }

  /** Stores the value unless the name is taken, and returns what is stored. */
  async settle<T>(name: string, value: T): Promise<T> {
    // As a reader would get it, without what JSON drops.
    return (await this.create(name, value)) ? (JSON.parse(JSON.stringify(value)) as T) : this.read<T>(name);
  }

  /** The sorted names of the records and groups of records directly below this prefix. */
  async names(): Promise<string[]> {
    return (await this.store.list(this.prefix)).map((name) => name.replace(/\.jsonl$/, ''));
  }

  private key(name: string): string {
    return `${this.prefix}/${name}.jsonl`;
  }
}

/** A number as a record's name, padded so that names sort in order. */
export function numbered(index: number): string {
  return String(index).padStart(6, '0');
}

export function encode(value: unknown): Buffer {
  const body = JSON.stringify(value);
  return Buffer.from(`${JSON.stringify({ format: FORMAT_VERSION, sha256: sha256(body) })}\n${body}\n`);
}

function decode<T>(key: string, bytes: Buffer, store: Store): T {
  const [header, body = ''] = bytes.toString().split('\n');
  const [, format, checksum] = /^\{"format":(\d+),"sha256":"(\w+)"/.exec(header) ?? [];
  if (Number(format) > FORMAT_VERSION) {
    throw new PermanentError(`The record ${key} has format ${format}, from a newer Skerry. Upgrade to open it.`);
  }
  if (checksum !== sha256(body)) throw new DamageError(key, 'damaged', store);
  return JSON.parse(body) as T;
}
