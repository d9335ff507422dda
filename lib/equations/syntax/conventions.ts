// Among equal forms of one size, prefers the one that a textbook would print.
import {
  add,
  call,
  complexityOf,
  constant,
  factorsOf,
  isLiteral,
  isOperation,
  literal,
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

/** a/(1/x + b) is c·x/(x + d), whose constants are the limit and the half-way point. */
const clearAndRescale: Rewrite = ({ op, args }) => {
  if (op !== 'mul' || args[0].op !== 'constant') return undefined;
  const rescaled = (factor: Expression): Expression => {
    const cleared = isOperation(factor) && clearFraction(factor);
    if (!cleared) return factor;
    const [divisor, inverse] = factorsOf(cleared);
    const terms = termsOf((inverse as Operation).args[0]);
    return mul(divisor, power(add(...terms.map((term) => mul(constant(1), term))), -1));
  };
  return mul(...args.map(rescaled));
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

/** Changes the sign of each term, and nothing else. */
function opposite(node: Expression): Expression {
  if (node.op === 'add') return add(...node.args.map(opposite));
  const [coefficient, rest] = splitCoefficient(node);
  const factors = isLiteral(rest, 1) ? [] : factorsOf(rest);
  return isLiteral(coefficient, -1) ? rest : mul({ ...coefficient, value: -coefficient.value }, ...factors);
}

const isLogOfRatio = (node: Expression): boolean =>
  node.op === 'log' &&
  node.args[0].op === 'mul' &&
  node.args[0].args.some((factor) => factor.op === 'pow' && isLiteral(factor.args[1], -1));

/**
 * Turns each difference in a product so that it is positive in the data, as in 1/(γ − 1), or else so that it takes up
 * a leading minus, as the logarithm of a ratio can too. `signOf` gives 0 for what has both signs there. The result is for showing, and not a normal form.
 */
export function withNaturalSigns(expression: Expression, signOf: (node: Expression) => number): Expression {
  return everywhere(expression, (node) => {
    if (node.op !== 'mul') return undefined;
    const [coefficient, rest] = splitCoefficient(node);
    let { value } = coefficient;
    const turn = (factor: Expression, isWanted: (sum: Expression) => boolean): Expression => {
      const [base, exponent] = factor.op === 'pow' ? factor.args : [factor, literal(1)];
      if (base.op !== 'add' || exponent.op !== 'literal' || !Number.isInteger(exponent.value)) return factor;
      if (Math.abs(exponent.value % 2) !== 1 || !isWanted(base)) return factor;
      value = -value;
      return power(opposite(base), exponent.value);
    };
    const isDifference = (sum: Expression): boolean => termsOf(sum).some((term) => splitCoefficient(term)[0].value < 0);
    const factors = factorsOf(rest)
      .map((factor) => turn(factor, (sum) => signOf(sum) < 0 && isDifference(sum)))
      .map((factor) => turn(factor, (sum) => value < 0 && signOf(sum) === 0 && isDifference(sum)));
    const logarithm = value < 0 ? factors.findIndex((factor) => isLogOfRatio(factor) && signOf(factor) <= 0) : -1;
    if (logarithm >= 0) {
      value = -value;
      factors[logarithm] = call('log', simplify(power((factors[logarithm] as Operation).args[0], -1)));
    }
    const turned = { ...coefficient, value };
    return isLiteral(turned, 1) ? mul(...factors) : mul(turned, ...factors);
  });
}

export function conventional(expression: Expression): Expression {
  return [completeSquare, clearFraction, clearAndRescale, positiveAmplitude].reduce((current, rewrite) => {
    const rewritten = simplify(everywhere(current, rewrite));
    return complexityOf(rewritten) <= complexityOf(current) ? rewritten : current;
  }, expression);
}
