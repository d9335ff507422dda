// Weighs an equation's error against its size, as the length of a description of the data by that equation.
import { complexityOf, constantsOf, isOperation, type Expression } from '../syntax/expression.js';
import type { Fitted } from '../fitting/least-squares.js';
import type { Rows } from '../numerics/rows.js';

/** What naming one more symbol costs, as a gain in χ². A search tries so many that chance alone gives almost this. */
const SYMBOL_COST = 2.3;
const LONGEST_EXACT = 40;
/** However many rows there are, each unit of complexity must lower the error by this share. */
export const LEAST_PRESSURE = 0.003;

/** An error that rounding alone can leave. Below it, only simplicity tells equations apart. */
export function roundingError({ target, weights }: Rows): number {
  return 1e-26 * target.reduce((sum, y, i) => sum + (weights[i] * y) ** 2, 0);
}

/** Laws have some parts far more often than others, and the rarer ones bend to any data. They pay this on top of their complexity. */
function oddnessOf(node: Expression, depth = 0): number {
  if (!isOperation(node)) return 0;
  const plus = (own: number, inside: number): number =>
    node.args.reduce((sum, arg) => sum + oddnessOf(arg, inside), own);
  const [argument, exponent] = node.args;
  if (node.op === 'add' || node.op === 'mul') return plus(0, depth);
  if (node.op === 'pow' && exponent.op === 'literal') {
    const size = Math.abs(exponent.value);
    return plus([0.5, 1, 2].includes(size) ? 0 : size === 3 || size === 4 ? 0.5 : 2, depth);
  }
  // An input has units, which a constant must cancel before these can apply.
  const isUnscaled =
    argument.op === 'input' && !['pow', 'log', 'sin', 'cos', 'abs', 'sign', 'min', 'max', 'where'].includes(node.op);
  const own = ['exp', 'log', 'sin', 'cos', 'abs'].includes(node.op) ? 1 : 2;
  return plus(own + 2 * depth + 2 * Number(isUnscaled), depth + 1);
}

export class Cost {
  /** `pressure` is the least share of the error that a unit of complexity must buy. */
  constructor(
    readonly rows: number,
    readonly floor: number,
    readonly pressure: number = LEAST_PRESSURE,
  ) {}

  /** About what one more unit of complexity costs. */
  get unit(): number {
    return Math.max(this.pressure, (SYMBOL_COST + 1) / this.rows);
  }

  /** About the logarithm of the error, plus a price for size. Lower is better. */
  of({ expression, error, roughness = 0 }: Fitted): number {
    const constants = constantsOf(expression).length;
    const complexity = complexityOf(expression) + oddnessOf(expression);
    const chance = (constants * Math.log(this.rows) + SYMBOL_COST * complexity) / this.rows;
    // Each constant can match one row exactly, so that row is no evidence.
    const evidence = Math.max(1 - constants / this.rows, 1 / this.rows);
    return evidence * Math.log(Math.max(error, this.floor)) + Math.max(chance, this.pressure * complexity) + roughness;
  }

  /** A long series can reach rounding error on smooth data without being the law, so it never counts. */
  isExact({ expression, error }: Fitted): boolean {
    return error < this.floor && complexityOf(expression) <= LONGEST_EXACT;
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
