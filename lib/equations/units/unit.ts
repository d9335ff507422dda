// Units as plain JSON, in the user's own symbols, so that a constant's unit suits the numbers in the table.
import { sum } from '../../statistics.js';
import { formatNumber } from '../syntax/notation.js';

/** Powers are small ratios or fitted exponents, so a smaller one is rounding error. */
export const NEGLIGIBLE_POWER = 1e-9;

export interface UnitSymbol {
  /** As it was typed, with its prefix. */
  name: string;
  /** The power of each base dimension. Missing ones are 0. */
  dimensions: number[];
  /** The logarithm of its size in SI units. */
  scale: number;
}

/** The power of each of the table's symbols. */
export type Unit = number[];

export interface TableUnits {
  symbols: UnitSymbol[];
  /** Null for a column whose unit is not known. */
  inputs: (Unit | null)[];
  target: Unit | null;
}

export const isZero = (power: number): boolean => Math.abs(power) < NEGLIGIBLE_POWER;

export function dimensionsOf(unit: Unit, symbols: UnitSymbol[]): number[] {
  const length = Math.max(0, ...symbols.map(({ dimensions }) => dimensions.length));
  return Array.from({ length }, (_, base) => sum(unit.map((power, at) => power * (symbols[at].dimensions[base] ?? 0))));
}

/** N s^2/(kg m) is 1, and cm/m is not. */
export function isOne(unit: Unit, symbols: UnitSymbol[]): boolean {
  return dimensionsOf(unit, symbols).every(isZero) && isZero(sum(unit.map((power, at) => power * symbols[at].scale)));
}

export function unitText(unit: Unit, symbols: UnitSymbol[]): string {
  const side = (sign: number): string[] =>
    unit.flatMap((power, at) =>
      sign * power > NEGLIGIBLE_POWER
        ? [symbols[at].name + (isZero(sign * power - 1) ? '' : `^${formatNumber(sign * power, 4)}`)]
        : [],
    );
  const [above, below] = [side(1), side(-1)];
  if (above.length + below.length > 1 && isOne(unit, symbols)) return '1';
  const divisor = below.length > 1 ? `(${below.join('*')})` : below[0];
  return (above.join('*') || '1') + (divisor ? `/${divisor}` : '');
}
