// Weighs an equation's error against its size, as the length of a description of the data by that equation.
import { complexityOf, constantsOf, type Expression } from './expression.js';
import type { Fitted } from './least-squares.js';
import type { Rows } from './rows.js';

/** What naming one more symbol costs, as a gain in χ². A search tries so many that chance alone gives almost this. */
const SYMBOL_COST = 2.5;
/** However many rows there are, each unit of complexity must lower the error by this share. */
export const LEAST_PRESSURE = 0.003;

/** The error that rounding alone leaves. Below it, only simplicity tells equations apart. */
export function roundingError({ target, weights }: Rows): number {
  return 1e-30 * target.reduce((sum, y, i) => sum + (weights[i] * y) ** 2, 0);
}

export class Cost {
  /** `pressure` is the least share of the error that a unit of complexity must buy. */
  constructor(
    readonly rows: number,
    readonly floor: number,
    readonly pressure: number = LEAST_PRESSURE,
  ) {}

  /** About the logarithm of the error, plus a price for size. Lower is better. */
  of({ expression, error }: Fitted): number {
    const constants = constantsOf(expression).length;
    const complexity = complexityOf(expression);
    const chance = (constants * Math.log(this.rows) + SYMBOL_COST * complexity) / this.rows;
    // Each constant can match one row exactly, so that row is no evidence.
    const evidence = Math.max(1 - constants / this.rows, 1 / this.rows);
    return evidence * Math.log(error + this.floor) + Math.max(chance, this.pressure * complexity);
  }

  isExact(error: number): boolean {
    return error < 300 * this.floor;
  }

  /** With more constants than this allows, any table could be matched. */
  affords(expression: Expression): boolean {
    return constantsOf(expression).length <= Math.max(2, 0.6 * this.rows);
  }
}

/** Equations of about one size compete for one place on the front. */
export function sizeClass(complexity: number): number {
  return complexity <= 20 ? complexity : Math.round(20 * 1.07 ** Math.ceil(Math.log(complexity / 20) / Math.log(1.07)));
}
