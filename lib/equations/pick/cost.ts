// Weighs an equation's error against its size, by minimum description length.
import { call, complexityOf, constantsOf, isLiteral, isOperation, type Expression } from '../syntax/expression.js';
import { constantsIn, type Grouped } from '../fitting/grouped.js';
import { EXACT_ERROR, type Fitted } from '../fitting/least-squares.js';
import type { Rows } from '../numerics/rows.js';

/** What naming one more symbol costs, as a gain in χ². A search tries so many that chance alone gives almost this. */
const SYMBOL_COST = 2.3;
/** A longer series can reach rounding error on smooth data without being the law, so it never counts as exact. */
const MAX_EXACT_COMPLEXITY = 40;
/** However many rows there are, each unit of complexity must lower the error by this share. */
export const MIN_PRESSURE = 0.003;
/** The largest in a common law, the repulsion of atoms. */
const MAX_USUAL_EXPONENT = 12;
/** With more, any table could be matched. */
export const MAX_CONSTANTS_PER_ROW = 0.6;
/** Above this complexity, sizes are grouped in steps of this ratio, which keeps the front short. */
const SIZE_CLASSES = { from: 20, ratio: 1.07 };
/** An error is lower than another only below this share of it. Two fits of one optimum differ by less. */
export const CLEARLY_LOWER = 0.999;
/** A short law may turn sharply or end where there are no rows. A longer equation has more likely been bent to fit. */
export const LAWLIKE_COMPLEXITY = 25;
/** The most that such behaviour can cost, for each further unit of complexity. */
const WILDNESS_PRICE = 0.05;
/** Where there are no rows, a few wild points must not decide, so none counts for more than this many times the error. */
export const MAX_ERROR_RATIO = 100;

/** An error that rounding alone can leave. Below it, only simplicity tells equations apart. */
export function roundingError({ target, weights }: Rows): number {
  return EXACT_ERROR * target.reduce((sum, y, i) => sum + (weights[i] * y) ** 2, 0);
}

/**
 * A penalty on top of complexity for parts that laws seldom have, since those can be bent to any data: unusual exponents,
 * unusual functions, and functions inside functions.
 */
function rarityOf(node: Expression, depth = 0): number {
  if (!isOperation(node)) return 0;
  const plus = (own: number, inside: number): number =>
    node.args.reduce((sum, arg) => sum + rarityOf(arg, inside), own);
  const [argument, exponent] = node.args;
  if (node.op === 'add' || node.op === 'mul') return plus(0, depth);
  // The root of a square is `abs` by another name.
  if (node.op === 'pow' && isLiteral(exponent, 0.5) && argument.op === 'pow' && isLiteral(argument.args[1], 2))
    return rarityOf(call('abs', argument.args[0]), depth);
  if (node.op === 'pow' && exponent.op === 'literal') {
    const size = Math.abs(exponent.value);
    return plus(
      [0.5, 1, 2].includes(size) ? 0 : size === 3 || size === 4 ? 0.5 : size > MAX_USUAL_EXPONENT ? 8 : 2,
      depth,
    );
  }
  // A huge exponent only imitates an exponential.
  if (node.op === 'pow' && exponent.op === 'constant' && Math.abs(exponent.value) > MAX_USUAL_EXPONENT)
    return plus(6 + 2 * depth, depth + 1);
  // An input has units, which a constant must cancel before these can apply.
  const isUnscaled =
    argument.op === 'input' && !['pow', 'log', 'sin', 'cos', 'abs', 'sign', 'min', 'max', 'where'].includes(node.op);
  const own = ['exp', 'log', 'sin', 'cos', 'abs'].includes(node.op) ? 1 : 2;
  return plus(own + 2 * depth + 2 * Number(isUnscaled), depth + 1);
}

export class Cost {
  /** `floor` is the rounding error. `pressure` is the parsimony pressure: the least share of the error that a unit of complexity must remove. */
  constructor(
    readonly rows: number,
    readonly floor: number,
    readonly pressure: number = MIN_PRESSURE,
  ) {}

  /** About what one more unit of complexity costs. */
  get unit(): number {
    return Math.max(this.pressure, (SYMBOL_COST + 1) / this.rows);
  }

  /** About the logarithm of the error, plus a price for size. Lower is better. */
  of({ expression, error, roughness = 0 }: Fitted): number {
    const constants = constantsOf(expression).length;
    // Each constant can match one row exactly, so that row is no evidence.
    const evidence = Math.max(1 - constants / this.rows, 1 / this.rows);
    const first =
      evidence * Math.log(Math.max(error, this.floor)) + this.priceOf(expression, this.rows, constants) + roughness;
    const { groups }: Grouped = expression;
    if (!groups) return first;
    // The further groups' constants have the same price as the first one's.
    const each = Math.log(this.rows / groups.values.size) - Math.log(Math.min(1, Math.max(error, this.floor)));
    return first + ((constantsIn(expression) - constants) * each) / this.rows;
  }

  /** What its symbols would cost if each further group had to name them too. */
  ofFurtherSymbols(equation: Grouped): number {
    const further = (equation.groups?.values.size ?? 1) - 1;
    return (further * SYMBOL_COST * (complexityOf(equation) + rarityOf(equation))) / this.rows;
  }

  /** What one more constant adds to `of`, at this error. */
  ofConstant(error: number): number {
    return (Math.log(this.rows / Math.min(1, Math.max(error, this.floor))) + 2 * SYMBOL_COST) / this.rows;
  }

  /** By how much it must lower the logarithm of the error, on so many independent rows. */
  priceOf(expression: Expression, rows: number, constants: number = constantsIn(expression)): number {
    const complexity = complexityOf(expression) + rarityOf(expression);
    return Math.max((constants * Math.log(rows) + SYMBOL_COST * complexity) / rows, this.pressure * complexity);
  }

  isExact({ expression, error }: Fitted): boolean {
    return error < this.floor && complexityOf(expression) <= MAX_EXACT_COMPLEXITY;
  }

  /** Whether there are enough rows for its constants. Two, as in a straight line, are always allowed. */
  affords(expression: Expression): boolean {
    return constantsOf(expression).length <= Math.max(2, MAX_CONSTANTS_PER_ROW * this.rows);
  }
}

/** Equations of about one size compete for one place on the front. */
export function sizeClass(complexity: number): number {
  const { from, ratio } = SIZE_CLASSES;
  if (complexity <= from) return complexity;
  return Math.round(from * ratio ** Math.ceil(Math.log(complexity / from) / Math.log(ratio)));
}

/** The most that an equation pays for how it behaves where there are no rows. */
export function wildnessPenalty(expression: Expression): number {
  return WILDNESS_PRICE * Math.max(0, complexityOf(expression) - LAWLIKE_COMPLEXITY);
}
