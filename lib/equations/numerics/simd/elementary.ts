// Exponentials, logarithms and sines on two lanes, within a few units in the last place. They use only operations that
// IEEE 754 defines exactly, so every processor gives the same bits. `log`, `sin` and `cos` give NaN outside their range.
import type { Operand, Pair, Routine } from './assembler.js';

/** Adding this rounds a number to a whole one, which is then in the sum's low bits. */
const ROUNDER = 1.5 * 2 ** 52;
const SIGN_BIT = 1n << 63n;
const FRACTION_BITS = (1n << 52n) - 1n;
const BITS_OF_ONE = 0x3ff0000000000000n;
const BITS_OF_ROOT_HALF = 0x3fe6a09e667f3bcdn;
/** Each as a sum of parts. All but the last have 33 bits at most, so that their multiples are exact. */
const LN2 = [0.6931471803691238, 1.9082149292705877e-10];
const HALF_PI = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21];
/** Up to here, the multiples of the parts of π/2 are exact. */
const WIDEST_ANGLE = 1e6;

const factorial = (n: number): number => (n > 1 ? n * factorial(n - 1) : 1);
const series = (length: number, term: (k: number) => number): number[] => Array.from({ length }, (_, k) => term(k));
const EXP_SERIES = series(12, (k) => 1 / factorial(k + 2));
const LOG_SERIES = series(10, (k) => 2 / (2 * k + 3));
const SIN_SERIES = series(10, (k) => (-1) ** (k + 1) / factorial(2 * k + 3));

const multiplyAdd = (r: Routine, a: Operand, b: Operand, c: Operand): Pair =>
  r.apply('add', r.apply('multiply', a, b), c);

/** By Estrin's scheme, whose products do not wait for each other as Horner's do. The constant term comes first. */
function polynomial(r: Routine, x: Pair, coefficients: Operand[]): Operand {
  const paired = coefficients.flatMap((low, k) =>
    k % 2 ? [] : [k + 1 < coefficients.length ? multiplyAdd(r, coefficients[k + 1], x, low) : low],
  );
  return paired.length > 1 ? polynomial(r, r.apply('multiply', x, x), paired) : paired[0];
}

const remainder = (r: Routine, x: Pair, multiple: Pair, parts: number[]): Pair =>
  parts.reduce((rest, part) => multiplyAdd(r, multiple, -part, rest), x);

/** eˣ as 2ᵏ × (1 + excess), where `rounded` is k + ROUNDER. */
function splitExp(r: Routine, x: Pair): { rounded: Pair; excess: Pair } {
  const rounded = multiplyAdd(r, x, Math.LOG2E, ROUNDER);
  const rest = remainder(r, x, r.apply('subtract', rounded, ROUNDER), LN2);
  return { rounded, excess: multiplyAdd(r, r.apply('multiply', rest, rest), polynomial(r, rest, EXP_SERIES), rest) };
}

/** Two to the power of the whole number in the low bits. */
const twoTo = (r: Routine, bits: Pair): Pair => r.apply('addBits', r.shift('shiftLeft', bits, 52), BITS_OF_ONE);

/** Above 710 the result overflows, and below −746 it is 0. */
export function exp(r: Routine, x: Pair): Pair {
  const { rounded, excess } = splitExp(r, r.apply('atLeast', r.apply('atMost', x, 710), -746));
  // The power comes in two halves, since it can be out of range where the result is not.
  const half = r.shift('shiftRight', rounded, 1);
  const partly = r.apply('multiply', r.apply('add', excess, 1), twoTo(r, half));
  return r.apply('multiply', partly, twoTo(r, r.apply('subtractBits', rounded, half)));
}

/** Beyond ±20 the result rounds to ±1. */
export function tanh(r: Routine, x: Pair): Pair {
  const { rounded, excess } = splitExp(r, r.apply('multiply', r.apply('atMost', r.apply('abs', x), 20), 2));
  const scale = twoTo(r, rounded);
  const growth = multiplyAdd(r, scale, excess, r.apply('subtract', scale, 1));
  return r.apply('or', r.apply('divide', growth, r.apply('add', growth, 2)), r.apply('and', x, SIGN_BIT));
}

/** A failed comparison has no bit set, and a value with every bit set is a NaN. */
const onlyIf = (r: Routine, holds: Pair, value: Pair): Pair => r.apply('or', value, r.apply('equal', holds, 0));

/** With x = 2ᵏ × (1 + f) and s = f/(2 + f), it is k·ln 2 + 2·artanh s. */
export function log(r: Routine, x: Pair): Pair {
  const moved = r.apply('addBits', x, BITS_OF_ONE - BITS_OF_ROOT_HALF);
  const k = r.apply('subtract', r.apply('or', r.shift('shiftRight', moved, 52), ROUNDER), ROUNDER + 1023);
  const f = r.apply('subtract', r.apply('addBits', r.apply('and', moved, FRACTION_BITS), BITS_OF_ROOT_HALF), 1);
  const s = r.apply('divide', f, r.apply('add', f, 2));
  const square = r.apply('multiply', s, s);
  const tail = r.apply('subtract', r.apply('multiply', square, polynomial(r, square, LOG_SERIES)), f);
  const value = multiplyAdd(r, k, LN2[0], r.apply('add', f, multiplyAdd(r, s, tail, r.apply('multiply', k, LN2[1]))));
  return onlyIf(r, r.apply('and', r.apply('less', 2 ** -1022, x), r.apply('less', x, Infinity)), value);
}

/** The sine of x plus so many quarter turns. */
function sinusoid(r: Routine, x: Pair, quarters: 0 | 1): Pair {
  const rounded = r.apply('add', multiplyAdd(r, x, 1 / Math.PI, quarters / 2), ROUNDER);
  const angle = remainder(r, x, multiplyAdd(r, r.apply('subtract', rounded, ROUNDER), 2, -quarters), HALF_PI);
  const square = r.apply('multiply', angle, angle);
  const sine = multiplyAdd(r, r.apply('multiply', angle, square), polynomial(r, square, SIN_SERIES), angle);
  // Rounding must not take it past ±1, where a root or an arcsine of it would be undefined.
  const bounded = r.apply('atLeast', r.apply('atMost', sine, 1), -1);
  const value = r.apply('xor', bounded, r.shift('shiftLeft', rounded, 63));
  return onlyIf(r, r.apply('less', r.apply('abs', x), WIDEST_ANGLE), value);
}

export const sin = (r: Routine, x: Pair): Pair => sinusoid(r, x, 0);
export const cos = (r: Routine, x: Pair): Pair => sinusoid(r, x, 1);
