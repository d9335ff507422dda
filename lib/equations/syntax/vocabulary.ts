// What the names and operators of Python and NumPy mean as expressions.
import { add, call, divide, isLiteral, literal, mul, negate, power, subtract, type Expression } from './expression.js';
import { UNARY, type UnaryName } from './functions.js';

type Meaning = (...args: Expression[]) => Expression;

const ONE = literal(1);
const ZERO = literal(0);

/** Conditions are expressions worth 1 or 0, so choosing by one puts the choices in its branches. */
export function choose(condition: Expression, yes: Expression, no: Expression): Expression {
  if (condition.op === 'literal') return condition.value ? yes : no;
  if (condition.op !== 'where') return call('where', ZERO, call('abs', condition), yes, no);
  const [a, b, below, otherwise] = condition.args;
  return call('where', a, b, choose(below, yes, no), choose(otherwise, yes, no));
}

export const not = (a: Expression): Expression => choose(a, ZERO, ONE);
export const and: Meaning = (a, b) => choose(a, b, ZERO);
const or: Meaning = (a, b) => choose(a, ONE, b);
const less: Meaning = (a, b) => call('where', a, b, ONE, ZERO);
const raise: Meaning = (a, b) => (isLiteral(a, Math.E) ? call('exp', b) : call('pow', a, b));
const same: Meaning = (a) => a;
const logistic: Meaning = (a) => power(add(ONE, call('exp', negate(a))), -1);

export const COMPARISONS = new Map<string, Meaning>([
  ['<', less],
  ['>', (a, b) => less(b, a)],
  ['<=', (a, b) => not(less(b, a))],
  ['>=', (a, b) => not(less(a, b))],
  ['==', (a, b) => not(subtract(a, b))],
  ['!=', (a, b) => choose(subtract(a, b), ONE, ZERO)],
]);

export const OPERATORS = new Map<string, Meaning>([
  ...COMPARISONS,
  ...Object.entries({ '+': add, '-': subtract, '*': mul, '/': divide, '**': raise, '&': and, '|': or, and, or }),
]);

const meanings: Record<string, Meaning> = {
  ...Object.fromEntries(Object.keys(UNARY).map((name) => [name, (a: Expression) => call(name as UnaryName, a)])),
  sqrt: (a) => power(a, 0.5),
  cbrt: (a) => mul(call('sign', a), power(call('abs', a), 1 / 3)),
  square: (a) => power(a, 2),
  reciprocal: (a) => power(a, -1),
  negative: negate,
  log10: (a) => mul(literal(Math.LOG10E), call('log', a)),
  log2: (a) => mul(literal(Math.LOG2E), call('log', a)),
  log1p: (a) => call('log', add(ONE, a)),
  expm1: (a) => subtract(call('exp', a), ONE),
  exp2: (a) => raise(literal(2), a),
  arcsinh: (a) => mul(call('sign', a), call('log', add(call('abs', a), power(add(power(a, 2), ONE), 0.5)))),
  arctanh: (a) => mul(literal(0.5), call('log', divide(add(ONE, a), subtract(ONE, a)))),
  radians: (a) => mul(literal(Math.PI / 180), a),
  degrees: (a) => mul(literal(180 / Math.PI), a),
  sigmoid: logistic,
  hypot: (a, b) => power(add(power(a, 2), power(b, 2)), 0.5),
  pow: raise,
  add: (a, b) => add(a, b),
  multiply: (a, b) => mul(a, b),
  subtract,
  divide,
  minimum: (a, b) => call('min', a, b),
  maximum: (a, b) => call('max', a, b),
  where: choose,
  heaviside: (a, b) => call('where', a, ZERO, ZERO, call('where', ZERO, a, ONE, b)),
  logical_and: and,
  logical_or: or,
  logical_not: not,
  asarray: same,
  zeros_like: (a) => mul(ZERO, a),
  ones_like: (a) => power(a, 0),
};

const synonyms: Record<string, string> = {
  ln: 'log',
  asin: 'arcsin',
  acos: 'arccos',
  atan: 'arctan',
  asinh: 'arcsinh',
  atanh: 'arctanh',
  absolute: 'abs',
  fabs: 'abs',
  power: 'pow',
  float_power: 'pow',
  expit: 'sigmoid',
  deg2rad: 'radians',
  rad2deg: 'degrees',
  fmin: 'minimum',
  fmax: 'maximum',
  array: 'asarray',
  float: 'asarray',
  float64: 'asarray',
  copy: 'asarray',
};

/** Each takes as many arguments as it declares. */
export const FUNCTIONS = new Map<string, Meaning>([
  ...Object.entries(meanings),
  ...Object.entries(synonyms).map(([name, meant]): [string, Meaning] => [name, meanings[meant]]),
]);

export const ACROSS_ROWS = new Set(
  'gradient diff cumsum cumprod sum prod mean average median std var min max amin amax ptp roll sort argsort argmin argmax convolve interp trapz trapezoid dot norm len shape size percentile quantile polyfit fft any all'.split(
    ' ',
  ),
);
