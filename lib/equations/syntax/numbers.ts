// The numbers that people write by name: fractions such as 1/3, and multiples of a power of π such as 1/(4π).
import { literal, power, type Expression } from './expression.js';

/** The numerators and denominators that laws have. */
const SMALL = [1, 2, 3, 4, 5, 6, 8, 12, 15, 16, 32];
/** Multiples of √(2π), as in the normal density, are named too. */
const POWERS = [
  ...[1, -1, 2, -2, 0.5, -0.5].map((exponent) => ({ twos: 1, exponent })),
  ...[0.5, -0.5].map((exponent) => ({ twos: 2, exponent })),
];
/** A number has a name if it is this close to it, as a share of itself, which only rounding can explain. */
const SAME_NUMBER = 1e-14;
/** The most often that a number which is no such multiple may be taken for one. */
const MAX_CHANCE = 0.005;

interface Named {
  value: number;
  /** Larger for a name that is less often met. */
  rarity: number;
  above: number;
  below: number;
  pi?: (typeof POWERS)[number];
}

const shareFactor = (a: number, b: number): boolean => [2, 3, 5].some((prime) => a % prime === 0 && b % prime === 0);
const FRACTIONS = SMALL.flatMap((above) =>
  SMALL.filter((below) => !shareFactor(above, below)).map((below): Named => ({
    value: above / below,
    rarity: Math.max(above, below) * Math.min(above, below) ** 2,
    above,
    below,
  })),
);
const MULTIPLES = POWERS.flatMap((pi) =>
  FRACTIONS.map((fraction): Named => ({
    ...fraction,
    pi,
    value: fraction.value * (pi.twos * Math.PI) ** pi.exponent,
    rarity: fraction.rarity * (Math.abs(pi.exponent) === 1 ? 1 : 4),
  })),
).sort((a, b) => a.rarity - b.rarity);
/** A fraction that ends as a decimal is written as one. */
const NAMED = [...FRACTIONS.filter(({ below }) => below % 3 === 0), ...MULTIPLES];
/** Common multiples lie over about this range of the natural logarithm. */
const LOG_SPAN = 6;

/** The multiples of a power of π within `margin` of a value, commonest first, unless one as common would often be by chance. */
export function multiplesOfPi(value: number, margin: number): number[] {
  const size = Math.abs(value);
  const chanceOfEach = (2 * margin) / size / LOG_SPAN;
  return MULTIPLES.filter(
    (named, rank) => Math.abs(named.value - size) < margin && (rank + 1) * chanceOfEach < MAX_CHANCE,
  ).map((named) => Math.sign(value) * named.value);
}

/** The factors that a positive number is written with, if it has a name. Among them π is `literal(Math.PI)`. */
export function factorsOfNamed(value: number): Expression[] | undefined {
  const named = NAMED.find((one) => Math.abs(one.value - value) < SAME_NUMBER * value);
  if (!named) return undefined;
  const { above, below, pi } = named;
  const base: Expression = pi?.twos === 2 ? { op: 'mul', args: [literal(2), literal(Math.PI)] } : literal(Math.PI);
  return [
    ...(above > 1 ? [literal(above)] : []),
    ...(below > 1 ? [power(literal(below), -1)] : []),
    ...(pi ? [power(base, pi.exponent)] : []),
  ];
}
