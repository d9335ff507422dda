// Each operation's values on a block of rows, and its derivatives by the chain rule.
import type { Expression } from '../syntax/expression.js';
import { UNARY, type UnaryName } from '../syntax/functions.js';
import { fill, loops, type Vector } from './simd/loops.js';

/** One operation on a tape. Sums and products of many arguments become chains of steps with two. */
export interface Step {
  op: Expression['op'];
  args: Step[];
  /** A literal's or constant's value, or an input's index. */
  number: number;
  /** A constant's slot, or −1. */
  slot: number;
  /** One of the three levels below. Derivatives are passed down only to steps that need them. */
  dependence: number;
  changed: boolean;
  value: Vector;
  /** The derivative of the weighted result with respect to this step's value. */
  adjoint: Vector;
  /** For a power, the logarithm of its base. */
  logarithm: Vector;
}

/** What a step's value depends on: no constant, some constant, or one that enters the equation linearly. */
export const ON_NO_CONSTANT = 0;
export const ON_CONSTANT = 1;
export const ON_LINEAR_CONSTANT = 2;

/** Up to this exponent, repeated multiplication is faster than a logarithm and an exponential. */
const MAX_MULTIPLIED_POWER = 8;

/** For the functions that have no compiled loop, the derivative at `x`, where the value is `y`. */
const SLOPES = {
  tan: (_, y) => 1 + y * y,
  sinh: Math.cosh,
  cosh: Math.sinh,
  arcsin: (x) => 1 / Math.sqrt(1 - x * x),
  arccos: (x) => -1 / Math.sqrt(1 - x * x),
  arctan: (x) => 1 / (1 + x * x),
  sign: () => 0,
} satisfies Partial<Record<UnaryName, (x: number, y: number) => number>>;

const isSmallInteger = ({ op, number }: Step): boolean =>
  op === 'literal' && Number.isInteger(number) && Math.abs(number) <= MAX_MULTIPLIED_POWER;

/** Fills in the rows that a compiled loop left as NaN, of which some are only outside the range that it covers. */
function recomputeNaNs({ values }: Vector, n: number, valueAt: (row: number) => number): void {
  for (let i = 0; i < n; i++) if (Number.isNaN(values[i])) values[i] = valueAt(i);
}

function evaluate(name: 'log' | 'sin' | 'cos', out: Vector, { at, values }: Vector, n: number): void {
  const { value } = UNARY[name];
  if (loops[name](n, out.at, at)) recomputeNaNs(out, n, (i) => value(values[i]));
}

/** Computes a step's values, and returns what that costs for each row, in about nanoseconds. */
export function forward(step: Step, n: number): number {
  const { op, args, value: out } = step;
  const a = args[0].value;
  const b = args[args.length > 1 ? 1 : 0].value;
  switch (op) {
    case 'add':
      loops.add(n, out.at, a.at, b.at);
      return 0.25;
    case 'mul':
      loops.multiply(n, out.at, a.at, b.at);
      return 0.25;
    case 'pow':
      return raise(step, n);
    case 'abs':
    case 'min':
    case 'max':
      loops[op](n, out.at, a.at, b.at);
      return 0.5;
    case 'exp':
    case 'tanh':
      loops[op](n, out.at, a.at);
      return 2.5;
    case 'log':
    case 'sin':
    case 'cos':
      evaluate(op, out, a, n);
      return 2.5;
    case 'where':
      for (let i = 0; i < n; i++) out.values[i] = args[a.values[i] < b.values[i] ? 2 : 3].value.values[i];
      return 3;
    default: {
      const { value } = UNARY[op as UnaryName];
      for (let i = 0; i < n; i++) out.values[i] = value(a.values[i]);
      return 20;
    }
  }
}

/** Avoids `**`, which is many times slower than any of these. */
function raise({ args: [base, exponent], value: out, logarithm }: Step, n: number): number {
  const a = base.value;
  const b = exponent.value;
  if (isSmallInteger(exponent)) {
    const times = Math.abs(exponent.number);
    for (let k = 1; k < times; k++) loops.multiply(n, out.at, k > 1 ? out.at : a.at, a.at);
    if (exponent.number < 0) loops.invert(n, out.at, times > 1 ? out.at : a.at);
    else if (times === 1) out.values.set(a.values);
    else if (times === 0) fill(out, 1, n);
    return 0.25 * (1 + times);
  }
  if (exponent.op === 'literal' && exponent.number === 0.5) {
    loops.sqrt(n, out.at, a.at);
    return 1.5;
  }
  if (base.changed) evaluate('log', logarithm, a, n);
  if (loops.power(n, out.at, logarithm.at, b.at)) recomputeNaNs(out, n, (i) => a.values[i] ** b.values[i]);
  return base.changed ? 5 : 2.5;
}

/** Passes a step's adjoint on to one argument, and returns the cost as `forward` does. */
export function backward(step: Step, index: number, n: number): number {
  const { op, args, value, adjoint: from } = step;
  const { adjoint: out, value: own } = args[index];
  switch (op) {
    case 'add':
      args[index].adjoint = from;
      return 0;
    case 'mul':
      loops.multiply(n, out.at, from.at, args[1 - index].value.at);
      return 0.25;
    case 'exp':
      loops.multiply(n, out.at, from.at, value.at);
      return 0.25;
    case 'tanh':
      loops.tanhSlope(n, out.at, from.at, value.at);
      return 0.25;
    case 'abs':
      loops.absSlope(n, out.at, from.at, own.at);
      return 0.25;
    case 'log':
      loops.divide(n, out.at, from.at, own.at);
      return 0.75;
    case 'sin':
      evaluate('cos', out, own, n);
      loops.multiply(n, out.at, from.at, out.at);
      return 2.75;
    case 'cos':
      evaluate('sin', out, own, n);
      loops.negatedProduct(n, out.at, from.at, out.at);
      return 2.75;
    case 'pow':
      if (index === 0) passToBase(step, n);
      else loops.exponentSlope(n, out.at, from.at, value.at, step.logarithm.at);
      return 0.5;
    default:
      return passByRow(step, index, n);
  }
}

function passToBase({ args: [base, exponent], value, adjoint: from }: Step, n: number): void {
  const { adjoint: out, value: a } = base;
  const b = exponent.value;
  const fixed = exponent.op === 'literal' ? exponent.number : NaN;
  if (fixed === 2) loops.squareSlope(n, out.at, from.at, a.at);
  else if (fixed === -1) loops.inverseSlope(n, out.at, from.at, value.at);
  else if (loops.baseSlope(n, out.at, from.at, value.at, a.at, b.at))
    recomputeNaNs(out, n, (i) => (a.values[i] === 0 ? from.values[i] * b.values[i] * 0 ** (b.values[i] - 1) : NaN));
}

/** For the rare operations. */
function passByRow({ op, args, value: { values }, adjoint: { values: from } }: Step, index: number, n: number): number {
  const out = args[index].adjoint.values;
  const a = args[0].value.values;
  if (op === 'min' || op === 'max') {
    for (let i = 0; i < n; i++) out[i] = index === Number(values[i] !== a[i]) ? from[i] : 0;
    return 2;
  }
  if (op === 'where') {
    const b = args[1].value.values;
    for (let i = 0; i < n; i++) out[i] = index === (a[i] < b[i] ? 2 : 3) ? from[i] : 0;
    return 2;
  }
  const slope = SLOPES[op as keyof typeof SLOPES];
  for (let i = 0; i < n; i++) out[i] = from[i] * slope(a[i], values[i]);
  return 12;
}
