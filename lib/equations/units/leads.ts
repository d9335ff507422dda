// Searches among the dimensionless groups, where there are fewer inputs and every equation balances. What it finds only
// joins the ordinary search, so a law with a dimensional constant, or a wrong unit, loses nothing.
import type { Random } from '../../random.js';
import { minBy } from '../../statistics.js';
import { EXACT_ERROR, polish, ROUGH, type Fitted } from '../fitting/least-squares.js';
import type { Rows } from '../numerics/rows.js';
import { valuesOf } from '../numerics/tape.js';
import { searchRows } from '../refiner/subproblem.js';
import type { EquationSettings } from '../settings.js';
import {
  add,
  call,
  complexityOf,
  factorsOf,
  input,
  isOperation,
  mul,
  power,
  termsOf,
  times,
  withInputs,
  type Expression,
} from '../syntax/expression.js';
import { simplify } from '../syntax/simplification.js';
import { reductionOf } from './buckingham.js';
import type { TableUnits } from './unit.js';

/** A rewritten equation is the same one if its error is within this factor. A root of a negative input would not be. */
const SAME_ERROR = 1.01;

/** The power of each input that is a factor of a term. */
function powersIn(term: Expression): Map<number, number> {
  return new Map(
    factorsOf(term).flatMap((factor) => {
      const [base, exponent] = factor.op === 'pow' ? factor.args : [factor, { op: 'literal', value: 1 }];
      return base.op === 'input' && exponent.op === 'literal' ? [[base.index, exponent.value]] : [];
    }),
  );
}

/** Takes the inputs that divide out of each sum, so that x*(y/x - 1) becomes y - x. */
function withoutFractions(node: Expression): Expression {
  if (!isOperation(node)) return node;
  if (node.op === 'pow' && node.args[1].op === 'literal') {
    const exponent = node.args[1].value;
    return simplify(mul(...factorsOf(withoutFractions(node.args[0])).map((factor) => raised(factor, exponent))));
  }
  if (node.op !== 'add' && node.op !== 'mul') return node;
  const args = node.args.map(withoutFractions);
  if (node.op === 'mul') return simplify(mul(...args));
  const least = new Map<number, number>();
  for (const [index, p] of args.flatMap((term) => [...powersIn(term)]))
    if (p < (least.get(index) ?? 0)) least.set(index, p);
  const divisors = (sign: number): Expression[] => [...least].map(([index, p]) => power(input(index), sign * p));
  return simplify(mul(add(...args.map((term) => mul(term, ...divisors(-1)))), ...divisors(1)));
}

const raised = (factor: Expression, exponent: number): Expression =>
  factor.op === 'pow' && factor.args[0].op === 'input' && factor.args[1].op === 'literal'
    ? power(factor.args[0], factor.args[1].value * exponent)
    : call('pow', factor, { op: 'literal', value: exponent });

/** Equations in the table's own inputs, fitted to `rows`. */
export function leadsFrom(
  units: TableUnits,
  rows: Rows,
  settings: EquationSettings,
  random: Random,
  work: number,
): Fitted[] {
  const reduction = reductionOf(units, random);
  if (!reduction || reduction.groups.length === units.inputs.length) return [];
  const { scale, groups } = reduction;
  const [scales, ...inputs] = [scale, ...groups].map((product) => valuesOf(product, rows.inputs, rows.count));
  const reduced = {
    count: rows.count,
    inputs,
    target: rows.target.map((value, row) => value / scales[row]),
    weights: rows.weights.map((weight, row) => weight * Math.abs(scales[row])),
  };
  const found = groups.length > 0 ? searchRows(reduced, settings, [], random, work) : [];
  return [times(1, mul()), ...found].map((law) => {
    const inner = simplify(withInputs(law, groups));
    const plain = polish(simplify(mul(scale, inner)), rows, ROUGH);
    const spread = simplify(add(...termsOf(inner).map((term) => mul(scale, term))));
    const others = [spread, withoutFractions(plain.expression), add(...termsOf(spread).map(withoutFractions))]
      .map((expression) => polish(simplify(expression), rows, ROUGH))
      .filter(({ error }) => error < SAME_ERROR * plain.error + EXACT_ERROR);
    return minBy([plain, ...others], ({ expression }) => complexityOf(expression));
  });
}
