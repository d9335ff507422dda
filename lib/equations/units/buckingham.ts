// Buckingham's theorem: a law with no dimensional constant is a product of inputs times a function of pure numbers.
import { Random } from '../../random.js';
import { sum } from '../../statistics.js';
import { input, mul, power, type Expression } from '../syntax/expression.js';
import { dimensionsOf, isZero, type TableUnits } from './unit.js';

export interface Reduction {
  /** A product of inputs with the target's dimensions. */
  scale: Expression;
  /** Independent products with no dimension. An input whose unit is not known is one by itself. */
  groups: Expression[];
}

/** Each order of the inputs gives other groups, and so many orders are compared for the simplest. */
const ORDERS = 6;
/** Powers are made whole by a factor up to this. */
const MAX_DENOMINATOR = 12;

const sizeOf = (powers: number[]): number => sum(powers.map((p) => (isZero(p) ? 0 : 1 + Math.abs(p))));
const productOf = (powers: number[]): Expression =>
  mul(...powers.flatMap((p, index) => (isZero(p) ? [] : [power(input(index), Number(p.toPrecision(12)))])));

function whole(powers: number[]): number[] {
  for (let factor = 1; factor <= MAX_DENOMINATOR; factor++)
    if (powers.every((p) => isZero(factor * p - Math.round(factor * p))))
      return powers.map((p) => Math.round(factor * p));
  return powers;
}

/** The powers of the inputs in each group and in the scale. The first inputs of `order` repeat in them. */
function eliminate(
  { symbols, inputs, target }: TableUnits,
  order: number[],
): { scale: number[]; groups: number[][] } | undefined {
  const pivots: { at: number; dimensions: number[]; powers: number[] }[] = [];
  const cancel = (dimensions: number[], powers: number[]): (typeof pivots)[number] => {
    for (const pivot of pivots) {
      const times = dimensions[pivot.at] / pivot.dimensions[pivot.at];
      dimensions = dimensions.map((value, i) => value - times * pivot.dimensions[i]);
      powers = powers.map((value, i) => value - times * pivot.powers[i]);
    }
    return { at: dimensions.findIndex((value) => !isZero(value)), dimensions, powers };
  };
  const only = (index: number): number[] => inputs.map((_, other) => Number(other === index));
  const groups: number[][] = [];
  for (const index of order) {
    const rest = cancel(dimensionsOf(inputs[index] ?? [], symbols), only(index));
    if (rest.at < 0) groups.push(whole(rest.powers));
    else pivots.push(rest);
  }
  const rest = cancel(dimensionsOf(target!, symbols), only(-1));
  return rest.at < 0 ? { scale: rest.powers.map((p) => -p), groups } : undefined;
}

/** Undefined where the target's unit is not known, or no product of the inputs has it. */
export function reductionOf(units: TableUnits, random = new Random('groups')): Reduction | undefined {
  if (!units.target) return undefined;
  const [simplest] = Array.from({ length: ORDERS }, () => eliminate(units, random.indices(units.inputs.length)) ?? [])
    .flat()
    .sort((a, b) => sum([a.scale, ...a.groups].map(sizeOf)) - sum([b.scale, ...b.groups].map(sizeOf)));
  return simplest && { scale: productOf(simplest.scale), groups: simplest.groups.map(productOf) };
}
