// Every loop over rows that is worth compiling, and the memory that they work in. The set is fixed: an equation only
// chooses the order of the calls.
import { assemble, Routine, type Compiled, type Operand, type Pair } from './assembler.js';
import { cos, exp, log, sin, tanh } from './elementary.js';

/** Rows are taken this many at a time, so that a tape's memory does not grow with the table. */
export const BLOCK = 1024;
/** Buffers a whole number of pages apart would compete for the same lines of the cache. */
const STRIDE = 8 * BLOCK + 192;
/** Enough for the longest equation that is read. Pages that are never touched take no memory. */
const BUFFERS = 8192;
/** The pairs of rows in one turn of a short loop, so that little of its time goes on counting. */
const UNROLLED = 8;

type Formula = (r: Routine, ...columns: Pair[]) => Pair;

/** Takes the address of the result, then those of the arguments. One that is costly also returns whether it left a NaN. */
function mapping(formula: Formula, isCostly = false): Routine {
  const r = new Routine(formula.length);
  const found = (r.result = r.variable());
  r.forRows('loadFirstTwice', isCostly ? 1 : UNROLLED, (load) => {
    const value = formula(r, ...Array.from({ length: formula.length - 1 }, (_, k) => load(k + 1)));
    r.store(0, value);
    if (isCostly) r.assign(found, r.apply('or', found, r.apply('unequal', value, value)));
  });
  return r;
}

/** Takes the address of a number, and that of a column which the formula replaces. It gets the number, the column and any others. */
function updating(formula: Formula): Routine {
  const r = new Routine(Math.max(2, formula.length - 1));
  const number = r.load(0, 'loadFirstTwice');
  r.forRows('loadFirstTwice', UNROLLED, (load) =>
    r.store(1, formula(r, number, ...Array.from({ length: formula.length - 2 }, (_, k) => load(k + 1)))),
  );
  return r;
}

/** Takes a vector, so many columns, and for each a place for the two halves of its product with the vector. */
function multiplying(count: number): Routine {
  const r = new Routine(1 + 2 * count);
  const sums = Array.from({ length: count }, () => r.variable());
  r.forRows('loadFirst', UNROLLED, (load) => {
    const vector = load(0);
    sums.forEach((sum, k) => r.assign(sum, r.apply('add', sum, r.apply('multiply', vector, load(k + 1)))));
  });
  sums.forEach((sum, k) => r.store(1 + count + k, sum));
  return r;
}

const product = (r: Routine, ...factors: Operand[]): Pair =>
  factors.reduce((a, b) => r.apply('multiply', a, b)) as Pair;

/** Those that end in `Slope` apply the chain rule to the adjoint `from`. */
const ROUTINES = {
  fill: updating((_, number) => number),
  scale: updating((r, by, a) => product(r, by, a)),
  addMultiple: updating((r, by, a, b) => r.apply('add', a, product(r, by, b))),
  dot1: multiplying(1),
  dot2: multiplying(2),
  dot3: multiplying(3),
  dot4: multiplying(4),
  add: mapping((r, a, b) => r.apply('add', a, b)),
  multiply: mapping((r, a, b) => product(r, a, b)),
  divide: mapping((r, a, b) => r.apply('divide', a, b)),
  invert: mapping((r, a) => r.apply('divide', 1, a)),
  sqrt: mapping((r, a) => r.apply('sqrt', a)),
  abs: mapping((r, a) => r.apply('abs', a)),
  min: mapping((r, a, b) => r.apply('min', a, b)),
  max: mapping((r, a, b) => r.apply('max', a, b)),
  exp: mapping(exp, true),
  tanh: mapping(tanh, true),
  log: mapping(log, true),
  sin: mapping(sin, true),
  cos: mapping(cos, true),
  power: mapping((r, logarithm, exponent) => exp(r, product(r, logarithm, exponent)), true),
  finite: mapping((r, a) => r.apply('and', a, r.apply('less', r.apply('abs', a), Infinity))),
  addNumbers: mapping((r, sum, a) => r.apply('add', sum, r.apply('and', a, r.apply('equal', a, a)))),
  residual: mapping((r, weight, target, value) => product(r, weight, r.apply('subtract', target, value))),
  negatedProduct: mapping((r, a, b) => r.apply('negate', product(r, a, b))),
  squareSlope: mapping((r, from, a) => product(r, from, a, 2)),
  inverseSlope: mapping((r, from, value) => r.apply('negate', product(r, from, value, value))),
  tanhSlope: mapping((r, from, value) => product(r, from, r.apply('subtract', 1, product(r, value, value)))),
  absSlope: mapping((r, from, a) =>
    r.apply('unless', r.apply('xor', from, r.apply('and', a, -0)), r.apply('equal', a, 0)),
  ),
  baseSlope: mapping((r, from, value, a, exponent) => product(r, from, exponent, r.apply('divide', value, a)), true),
  exponentSlope: mapping((r, from, value, logarithm) =>
    r.apply('unless', product(r, from, value, logarithm), r.apply('equal', value, 0)),
  ),
};

const { memory, ...compiled } = assemble(ROUTINES, (BUFFERS + 1) * STRIDE);
export const loops: Record<keyof typeof ROUTINES, Compiled> = compiled;

/** One column of a block, in the loops' memory. */
export interface Vector {
  readonly at: number;
  readonly values: Float64Array;
}

const buffers: Vector[] = [];

/** Allocating costs more than computing, so everything shares these. `holder` says whose values they have now. */
export const scratch = {
  holder: undefined as object | undefined,
  buffer(index: number): Vector {
    const at = (index + 1) * STRIDE;
    return (buffers[index] ??= { at, values: new Float64Array(memory.buffer, at, BLOCK) });
  },
  /** Copies columns of one block into the first buffers. */
  stage(columns: Float64Array[]): Vector[] {
    this.holder = undefined;
    return columns.map((column, index) => {
      const buffer = this.buffer(index);
      buffer.values.set(column);
      return buffer;
    });
  },
};

/** Single numbers pass to and from the loops here, at the address 0. */
const numbers = new Float64Array(memory.buffer, 0, 8);

export function fill({ at }: Vector, value: number, n: number): void {
  numbers[0] = value;
  loops.fill(n, 0, at);
}

export function scale({ at }: Vector, by: number, n: number): void {
  numbers[0] = by;
  loops.scale(n, 0, at);
}

export function addMultiple({ at }: Vector, by: number, other: Vector, n: number): void {
  numbers[0] = by;
  loops.addMultiple(n, 0, at, other.at);
}

export function sumOfSquares({ at }: Vector, n: number): number {
  loops.dot1(n, at, at, 0);
  return numbers[0] + numbers[1];
}

/** Writes the dot product of `vector` with each of the first `count` columns. Up to four at a time share each load. */
export function dots({ at }: Vector, columns: Vector[], count: number, n: number, out: number[]): void {
  for (let k = 0; k < count; k += 4) {
    const taken = Math.min(4, count - k);
    const a = columns[k].at;
    if (taken === 1) loops.dot1(n, at, a, 0);
    else if (taken === 2) loops.dot2(n, at, a, columns[k + 1].at, 0, 16);
    else if (taken === 3) loops.dot3(n, at, a, columns[k + 1].at, columns[k + 2].at, 0, 16, 32);
    else loops.dot4(n, at, a, columns[k + 1].at, columns[k + 2].at, columns[k + 3].at, 0, 16, 32, 48);
    for (let j = 0; j < taken; j++) out[k + j] = numbers[2 * j] + numbers[2 * j + 1];
  }
}
