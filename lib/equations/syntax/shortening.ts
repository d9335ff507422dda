// Looks for a shorter way to write an equation. A search ends at the first form that fits, which may be a roundabout one.
import { minBy } from '../../statistics.js';
import {
  add,
  complexityOf,
  factorsOf,
  isOperation,
  mul,
  nodesOf,
  power,
  replaceAt,
  shapeOf,
  termsOf,
  usesInput,
  type Expression,
  type Operation,
} from './expression.js';
import { simplify } from './simplification.js';

/** A longer equation is no law that a person would recognise in any form, and has too many forms to try. */
const MAX_COMPLEXITY = 45;
/** So many of the shortest forms are rewritten further, since the way to a short one may lead through longer ones. */
const EXPANSIONS = 24;

type Rewrites = (node: Operation) => Expression[];

const exponentOf = (node: Expression): number | undefined =>
  node.op === 'pow' && node.args[1].op === 'literal' ? node.args[1].value : undefined;
const isRoot = (node: Expression): node is Operation => Math.abs(exponentOf(node) ?? 0) === 0.5;
const isDivisor = (node: Expression): boolean => (exponentOf(node) ?? 0) < 0;

/** √a/√b is √(a/b), or 1/√(b/a). */
const underOneRoot: Rewrites = (node) => {
  const roots = factorsOf(node).filter(isRoot);
  const rest = factorsOf(node).filter((factor) => !isRoot(factor));
  const radicand = (sign: number): Expression =>
    mul(...roots.map((root) => power(root.args[0], 2 * sign * exponentOf(root)!)));
  return roots.length > 0 ? [1, -1].map((sign) => mul(...rest, power(radicand(sign), sign / 2))) : [];
};

/** A sum is multiplied by one of the factors beside it. */
const multipliedOut: Rewrites = ({ op, args }) =>
  op !== 'mul'
    ? []
    : args.flatMap((sum, at) => {
        const rest = args.toSpliced(at, 1);
        if (sum.op !== 'add') return [];
        return rest.map((factor, other) =>
          mul(
            ...rest.toSpliced(other, 1),
            add(...sum.args.flatMap((term) => termsOf(factor).map((part) => mul(term, part)))),
          ),
        );
      });

/** A factor of one term is taken out of a sum, which also clears a fraction. */
const takenOut: Rewrites = ({ op, args }) =>
  op !== 'add'
    ? []
    : args
        .flatMap(factorsOf)
        .filter(usesInput)
        .map((factor) => mul(factor, add(...args.map((term) => mul(term, power(factor, -1))))));

function neighboursOf(expression: Expression): Expression[] {
  return nodesOf(expression).flatMap((node, position) =>
    isOperation(node)
      ? [underOneRoot, multipliedOut, takenOut]
          .flatMap((rewrites) => rewrites(node))
          .map((form) => simplify(replaceAt(expression, position, form)))
      : [],
  );
}

/** Fractions within a divisor, as in 1/√(g/l). */
function stackedFractions(node: Expression, isBelow = false): number {
  if (!isOperation(node)) return 0;
  const divides = isDivisor(node);
  return node.args.reduce((sum, arg) => sum + stackedFractions(arg, isBelow || divides), Number(isBelow && divides));
}

/** A negative power that stands alone is written with 1/ before it, which its complexity leaves out. */
function lengthOf(expression: Expression): number {
  const parts = nodesOf(expression).flatMap((node) => (isOperation(node) && node.op !== 'mul' ? node.args : []));
  const alone = [expression, ...parts].filter((node) => isDivisor(node) && exponentOf(node) !== -1);
  return complexityOf(expression) + 2 * alone.length;
}

const mentionsOf = (expression: Expression): number => nodesOf(expression).filter(({ op }) => op === 'input').length;

const byLength = (a: Expression, b: Expression): number =>
  lengthOf(a) - lengthOf(b) || stackedFractions(a) - stackedFractions(b) || mentionsOf(a) - mentionsOf(b);

/** The shortest form found that `isUsable`, which must check its values, since a root may not hold on both sides of zero. */
export function shortened(expression: Expression, isUsable: (form: Expression) => boolean): Expression {
  if (complexityOf(expression) > MAX_COMPLEXITY) return expression;
  const met = new Map([[shapeOf(expression), expression]]);
  const open = [expression];
  for (let left = EXPANSIONS; left > 0 && open.length > 0; left--) {
    const [next] = open.splice(open.indexOf(minBy(open, complexityOf)), 1);
    for (const form of neighboursOf(next)) if (met.size < met.set(shapeOf(form), form).size) open.push(form);
  }
  const shorter = [...met.values()].filter((form) => byLength(form, expression) < 0);
  return shorter.sort(byLength).find(isUsable) ?? expression;
}
