// Writes WebAssembly functions that loop over rows, two float64 lanes at a time. It knows nothing of equations.

/** A local variable that holds two lanes. */
export interface Pair {
  readonly local: number;
}

/** A number stands for itself in both lanes, and a bigint for those bits. */
export type Operand = Pair | number | bigint;

type Body = (load: (column: number) => Pair) => void;

/** The SIMD instructions used, by their numbers in the WebAssembly specification. `loadFirst` leaves the second lane zero. */
// prettier-ignore
const SIMD = {
  load: 0, loadFirstTwice: 10, store: 11, constant: 12, anyTrue: 83, loadFirst: 93,
  equal: 71, unequal: 72, less: 73, and: 78, unless: 79, or: 80, xor: 81,
  shiftLeft: 203, shiftRight: 205, addBits: 206, subtractBits: 209,
  abs: 236, negate: 237, sqrt: 239, add: 240, subtract: 241, multiply: 242, divide: 243,
  min: 244, max: 245, atMost: 246, atLeast: 247,
};
// prettier-ignore
const [BLOCK, LOOP, IF, END, BRANCH, BRANCH_IF, GET, SET, INTEGER, ABOVE, PLUS, AND, TIMES, VOID, I32, V128] =
  [0x02, 0x03, 0x04, 0x0b, 0x0c, 0x0d, 0x20, 0x21, 0x41, 0x4a, 0x6a, 0x71, 0x6c, 0x40, 0x7f, 0x7b];

const unsigned = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...unsigned(value >> 7)]);
const list = (items: number[][]): number[] => unsigned(items.length).concat(...items);
const sized = (bytes: number[]): number[] => unsigned(bytes.length).concat(bytes);
const simd = (name: keyof typeof SIMD): number[] => [0xfd, ...unsigned(SIMD[name])];

function push(operand: Operand): number[] {
  if (typeof operand === 'object') return [GET, ...unsigned(operand.local)];
  const lanes = typeof operand === 'number' ? Float64Array.of(operand, operand) : BigUint64Array.of(operand, operand);
  return [...simd('constant'), ...new Uint8Array(lanes.buffer)];
}

/** One function. Its parameters are a count of rows, then the addresses of so many columns. */
export class Routine {
  private readonly code: number[] = [];
  private pairs = 0;
  /** The local that counts the bytes passed in each column. */
  private readonly offset: number;
  /** In an unrolled loop, the bytes beyond that of the pair being written. */
  private ahead = 0;
  /** What it returns, which is whether any bit of this is set. */
  result: Operand = 0;

  constructor(readonly columns: number) {
    this.offset = columns + 1;
  }

  /** A comparison sets every bit where it holds. `atMost` and `atLeast` keep a NaN in their first operand. */
  apply(name: keyof typeof SIMD, ...operands: Operand[]): Pair {
    return this.keep(...operands.map(push), simd(name));
  }

  /** By fewer than 64 bits. */
  shift(name: 'shiftLeft' | 'shiftRight', operand: Operand, bits: number): Pair {
    return this.keep(push(operand), [INTEGER, bits], simd(name));
  }

  /** Starts at zero. */
  variable(): Pair {
    return { local: this.offset + ++this.pairs };
  }

  assign(variable: Pair, value: Operand): void {
    this.code.push(...push(value), SET, ...unsigned(variable.local));
  }

  load(column: number, how: 'load' | 'loadFirst' | 'loadFirstTwice' = 'load'): Pair {
    return this.keep(this.address(column), this.access(how));
  }

  store(column: number, value: Operand): void {
    this.code.push(...this.address(column), ...push(value), ...this.access('store'));
  }

  /** Runs `body` on each two rows, and loads an odd last row as `odd` says. Unrolling pays only where `body` is short. */
  forRows(odd: 'loadFirst' | 'loadFirstTwice', unrolled: number, body: Body): void {
    if (unrolled > 1) this.loop(unrolled, body);
    this.loop(1, body);
    this.code.push(GET, 0, INTEGER, 1, AND, IF, VOID);
    body((column) => this.load(column, odd));
    this.code.push(END, INTEGER, 0, SET, this.offset);
  }

  bytes(): number[] {
    const locals = list([
      [1, I32],
      [...unsigned(this.pairs), V128],
    ]);
    return sized(locals.concat(this.code, push(this.result), simd('anyTrue'), END));
  }

  /** Goes on from the offset while so many whole pairs are left. */
  private loop(pairs: number, body: Body): void {
    const { code, offset } = this;
    const next = [GET, offset, INTEGER, 16, INTEGER, pairs, TIMES, PLUS];
    code.push(BLOCK, VOID, LOOP, VOID, ...next, GET, 0, INTEGER, 8, TIMES, ABOVE, BRANCH_IF, 1);
    for (; this.ahead < 16 * pairs; this.ahead += 16) body((column) => this.load(column));
    code.push(...next, SET, offset, BRANCH, 0, END, END);
    this.ahead = 0;
  }

  /** The 3 promises an alignment of 2³ bytes. */
  private access(name: keyof typeof SIMD): number[] {
    return [...simd(name), 3, ...unsigned(this.ahead)];
  }

  private address(column: number): number[] {
    return [GET, column + 1, GET, this.offset, PLUS];
  }

  private keep(...parts: number[][]): Pair {
    const pair = this.variable();
    for (const part of parts) this.code.push(...part);
    this.code.push(SET, ...unsigned(pair.local));
    return pair;
  }
}

export type Compiled = (rows: number, ...addresses: number[]) => number;

/** TypeScript declares WebAssembly only together with a browser's globals. */
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: unknown };
};

/** Compiles routines that share a memory. It never grows, so views of it stay valid. */
export function assemble<Name extends string>(
  routines: Record<Name, Routine>,
  memoryBytes: number,
): Record<Name, Compiled> & { memory: { buffer: ArrayBuffer } } {
  const entries = Object.entries<Routine>(routines);
  const section = (id: number, items: number[][]): number[] => [id].concat(sized(list(items)));
  const text = (name: string): number[] => sized([...Buffer.from(name)]);
  const pages = unsigned(Math.ceil(memoryBytes / 65536));
  const types = entries.map(([, { columns }]) => [0x60, ...sized(Array<number>(columns + 1).fill(I32)), 1, I32]);
  const functions = entries.map((_, index) => unsigned(index));
  const exported = entries.map(([name], index) => [...text(name), 0, ...unsigned(index)]);
  const bodies = entries.map(([, routine]) => routine.bytes());
  const bytes = [...Buffer.from('\0asm\x01\0\0\0')].concat(
    section(1, types),
    section(3, functions),
    section(5, [[1, ...pages, ...pages]]),
    section(7, [...exported, [...text('memory'), 2, 0]]),
    section(10, bodies),
  );
  return new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes))).exports as never;
}
