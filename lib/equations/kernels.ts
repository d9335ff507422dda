// The loops over rows: each operation's values, and its derivatives by the chain rule.
import type { Expression } from './expression.js';
import { UNARY } from './functions.js';

/** One operation on a tape. Sums and products of many arguments become chains of steps with two. */
export interface Step {
  op: Expression['op'];
  args: Step[];
  /** A literal's or constant's value, or an input's index. */
  number: number;
  /** A constant's slot, or −1. */
  slot: number;
  /** 0 if no constant lies below, 2 if a linear one does, and otherwise 1. */
  reach: number;
  changed: boolean;
  value: Float64Array;
  /** The derivative of the weighted result with respect to this step's value. */
  adjoint: Float64Array;
  /** For a power, the logarithm of its base. */
  logarithm: Float64Array;
}

const isSmallWhole = ({ op, number }: Step): boolean =>
  op === 'literal' && Number.isInteger(number) && Math.abs(number) <= 8;

/** Computes a step's values, and returns what that costs for each row, in about nanoseconds. */
export function forward(step: Step, n: number): number {
  const { op, args, value: out } = step;
  const a = args[0].value;
  const b = args[args.length > 1 ? 1 : 0].value;
  switch (op) {
    case 'add':
      for (let i = 0; i < n; i++) out[i] = a[i] + b[i];
      return 1;
    case 'mul':
      for (let i = 0; i < n; i++) out[i] = a[i] * b[i];
      return 1;
    case 'pow':
      return raise(step, n);
    case 'exp':
      for (let i = 0; i < n; i++) out[i] = Math.exp(a[i]);
      return 10;
    case 'tanh':
      for (let i = 0; i < n; i++) out[i] = Math.abs(a[i]) < 0.1 ? Math.tanh(a[i]) : 1 - 2 / (Math.exp(2 * a[i]) + 1);
      return 13;
    case 'abs':
      for (let i = 0; i < n; i++) out[i] = Math.abs(a[i]);
      return 1;
    case 'min':
      for (let i = 0; i < n; i++) out[i] = Math.min(a[i], b[i]);
      return 2;
    case 'max':
      for (let i = 0; i < n; i++) out[i] = Math.max(a[i], b[i]);
      return 2;
    case 'where':
      for (let i = 0; i < n; i++) out[i] = args[a[i] < b[i] ? 2 : 3].value[i];
      return 3;
    case 'sin':
      for (let i = 0; i < n; i++) out[i] = Math.sin(a[i]);
      return 14;
    case 'cos':
      for (let i = 0; i < n; i++) out[i] = Math.cos(a[i]);
      return 14;
    case 'log':
      for (let i = 0; i < n; i++) out[i] = Math.log(a[i]);
      return 10;
    default: {
      const { value } = UNARY[op as keyof typeof UNARY];
      for (let i = 0; i < n; i++) out[i] = value(a[i]);
      return 25;
    }
  }
}

/** Avoids `**`, which is several times slower than any of these. */
function raise({ args: [base, exponent], value: out, logarithm }: Step, n: number): number {
  const a = base.value;
  const b = exponent.value;
  if (isSmallWhole(exponent)) {
    const times = Math.abs(exponent.number);
    if (times === 0) out.fill(1, 0, n);
    for (let k = 0; k < times; k++) for (let i = 0; i < n; i++) out[i] = k ? out[i] * a[i] : a[i];
    if (exponent.number < 0) for (let i = 0; i < n; i++) out[i] = 1 / out[i];
    return 1 + times;
  }
  if (exponent.op === 'literal' && exponent.number === 0.5) {
    for (let i = 0; i < n; i++) out[i] = Math.sqrt(a[i]);
    return 3;
  }
  if (base.changed) for (let i = 0; i < n; i++) logarithm[i] = Math.log(a[i]);
  for (let i = 0; i < n; i++) out[i] = a[i] > 0 ? Math.exp(b[i] * logarithm[i]) : a[i] ** b[i];
  return base.changed ? 20 : 11;
}

/** Passes a step's adjoint on to one argument, and returns the cost as `forward` does. */
export function backward({ op, args, value, adjoint: from, logarithm }: Step, index: number, n: number): number {
  const { adjoint: out, value: own } = args[index];
  const other = args[index === 0 && args.length > 1 ? 1 : 0].value;
  switch (op) {
    case 'add':
      args[index].adjoint = from;
      return 0;
    case 'mul':
      for (let i = 0; i < n; i++) out[i] = from[i] * other[i];
      return 1;
    case 'exp':
      for (let i = 0; i < n; i++) out[i] = from[i] * value[i];
      return 1;
    case 'tanh':
      for (let i = 0; i < n; i++) out[i] = from[i] * (1 - value[i] * value[i]);
      return 1;
    case 'pow':
      if (index === 1) for (let i = 0; i < n; i++) out[i] = value[i] === 0 ? 0 : from[i] * value[i] * logarithm[i];
      else
        for (let i = 0; i < n; i++)
          out[i] = from[i] * other[i] * (own[i] === 0 ? 0 ** (other[i] - 1) : value[i] / own[i]);
      return 2;
    case 'min':
    case 'max':
      for (let i = 0; i < n; i++) out[i] = (index ? value[i] !== other[i] : value[i] === own[i]) ? from[i] : 0;
      return 2;
    case 'where':
      for (let i = 0; i < n; i++) out[i] = index === (args[0].value[i] < args[1].value[i] ? 2 : 3) ? from[i] : 0;
      return 3;
    default: {
      const { slope } = UNARY[op as keyof typeof UNARY];
      for (let i = 0; i < n; i++) out[i] = from[i] * slope(own[i], value[i]);
      return 15;
    }
  }
}
