// Among equal forms of one size, prefers the one that a textbook would print.
import {
  add,
  call,
  complexityOf,
  constant,
  factorsOf,
  isLiteral,
  isOperation,
  mul,
  power,
  shapeOf,
  termsOf,
  type Expression,
  type Operation,
} from './expression.js';
import { simplify, splitCoefficient } from './simplification.js';

type Rewrite = (node: Operation) => Expression | undefined;

/** exp(a·x·(x + b)) is a peak at −b/2. */
const completeSquare: Rewrite = ({ op, args }) => {
  if (op !== 'exp') return undefined;
  const [rate, rest] = splitCoefficient(args[0]);
  const [x, shifted, extra] = factorsOf(rest);
  if (extra || x.op !== 'input' || shifted?.op !== 'add' || shifted.args.length !== 2) return undefined;
  const [same, shift] = shifted.args;
  if (shapeOf(same) !== shapeOf(x) || shift.op !== 'constant') return undefined;
  const half = shift.value / 2;
  return mul(constant(Math.exp(-rate.value * half ** 2)), call('exp', mul(rate, power(add(x, constant(half)), 2))));
};

/** 1/(y/x + 1) is x/(y + x). */
const clearFraction: Rewrite = ({ op, args: [base, exponent] }) => {
  if (op !== 'pow' || base.op !== 'add' || !isLiteral(exponent, -1)) return undefined;
  const inverse = base.args
    .flatMap(factorsOf)
    .find((factor) => factor.op === 'pow' && factor.args[1].op === 'literal' && factor.args[1].value < 0);
  if (!inverse) return undefined;
  const divisor = power(inverse, -1);
  return mul(divisor, power(add(...base.args.map((term) => mul(term, divisor))), -1));
};

/** A sinusoid with a fitted phase needs no negative amplitude. */
const positiveAmplitude: Rewrite = ({ op, args }) => {
  const [amplitude] = args;
  if (op !== 'mul' || amplitude.op !== 'constant' || amplitude.value > 0) return undefined;
  const index = args.findIndex(
    (factor) => (factor.op === 'sin' || factor.op === 'cos') && termsOf(factor.args[0]).at(-1)!.op === 'constant',
  );
  if (index < 0) return undefined;
  const wave = args[index] as Operation;
  return mul(
    ...args.with(0, constant(-amplitude.value)).with(index, call(wave.op, add(wave.args[0], constant(Math.PI)))),
  );
};

function everywhere(node: Expression, rewrite: Rewrite): Expression {
  if (!isOperation(node)) return node;
  const rebuilt = call(node.op, ...node.args.map((arg) => everywhere(arg, rewrite)));
  return rewrite(rebuilt) ?? rebuilt;
}

export function conventional(expression: Expression): Expression {
  return [completeSquare, clearFraction, positiveAmplitude].reduce((current, rewrite) => {
    const rewritten = simplify(everywhere(current, rewrite));
    return complexityOf(rewritten) <= complexityOf(current) ? rewritten : current;
  }, expression);
}
