// What the pick charges for a form that saves a constant by luck. Among the many forms that a search tries, some always do.
import { sum } from '../../statistics.js';
import { inputsOf, isLiteral, isOperation, nodesOf, withInputs, input, literal } from '../syntax/expression.js';
import type { Expression } from '../syntax/expression.js';
import { clashesIn } from '../units/constants.js';
import { isOne, type TableUnits, type Unit } from '../units/unit.js';

const KINKED = ['abs', 'sign', 'min', 'max', 'where'];

const isKink = (node: Expression): boolean =>
  KINKED.includes(node.op) ||
  (node.op === 'pow' &&
    isLiteral(node.args[1], 0.5) &&
    node.args[0].op === 'pow' &&
    isLiteral(node.args[0].args[1], 2));

/** An angle in radians has a scale of its own. */
function withoutAngles(node: Expression): Expression {
  if (!isOperation(node)) return node;
  if (['sin', 'cos', 'tan'].includes(node.op)) return literal(1);
  return { op: node.op, args: node.args.map(withoutAngles) };
}

/** The places where an unwritten 1 would become another number if a column had another unit, as in tanh(x^2 - c). */
function hiddenScales(expression: Expression, units?: TableUnits): number {
  const plain = withoutAngles(expression);
  const used = inputsOf(plain);
  const compact = withInputs(
    plain,
    Array.from({ length: 1 + Math.max(0, ...used) }, (_, index) => input(used.indexOf(index))),
  );
  const symbols = [{ name: 'unit', dimensions: [1], scale: 0 }];
  const clashesWith = (known: Unit | null | undefined, inputs: (Unit | null)[], target: Unit | null): number =>
    known && isOne(known, units!.symbols) ? 0 : clashesIn(compact, { symbols, inputs, target });
  const only = (index: number): (Unit | null)[] => used.map((other) => (other === index ? [1] : null));
  return sum([
    clashesWith(units?.target, only(-1), [1]),
    ...used.map((index) => clashesWith(units?.inputs[index], only(index), null)),
  ]);
}

/**
 * How many constants' price it pays beyond its own: one for each scale that is hidden, and one for each kink, which can
 * turn between two rows at no cost. Either is soon paid for where it is real.
 */
export function odditiesOf(expression: Expression, inputs: number, units?: TableUnits): number {
  // A second input of unknown unit can take up most scales, so only some equations would pay for theirs.
  const scales = inputs === 1 || units ? hiddenScales(expression, units) : 0;
  return scales + nodesOf(expression).filter(isKink).length;
}
