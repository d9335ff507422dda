// Rewrites an expression into a normal form with the same values and no redundant constants.
import {
  add,
  call,
  constant,
  factorsOf,
  isLiteral,
  isNumber,
  isOperation,
  literal,
  mul,
  shapeOf,
  termsOf,
  valueAt,
  mapConstants,
  nodesOf,
  type Constant,
  type Expression,
  type Literal,
  type Operation,
} from './expression.js';

/** A phase this near to a multiple of π/2 differs from it only by rounding. */
const QUARTER_TURN_TOLERANCE = 1e-12;
/** A minus in the argument of these functions is dropped, or moves outside. */
const EVEN = ['cos', 'cosh'];
const ODD = ['sin', 'tanh', 'sinh', 'tan', 'arcsin', 'arctan'];

type Scalar = Literal | Constant;

/** A named constant occurs in several places, so it cannot be merged with its neighbours. */
const isScalar = (node: Expression): node is Scalar => node.op === 'literal' || (node.op === 'constant' && !node.name);
const scalar = (value: number, a: Scalar, b: Scalar = a): Scalar =>
  a.op === 'constant' || b.op === 'constant' ? constant(value) : literal(value);
/** A number whose square neither overflows nor underflows. */
const isSafeScale = (value: number): boolean => Math.abs(value) > 1e-150 && Math.abs(value) < 1e150;

export function simplify(node: Expression): Expression {
  return isOperation(node) ? rebuild(node, node.args.map(simplify)) : node;
}

/** Replaces a leaf of a simplified expression, and simplifies only what lies above it. */
export function simplifyWith(node: Expression, leaf: Expression, replacement: Expression): Expression {
  if (!isOperation(node)) return node === leaf ? replacement : node;
  const args = node.args.map((arg) => simplifyWith(arg, leaf, replacement));
  return args.every((arg, i) => arg === node.args[i]) ? node : rebuild(node, args);
}

/** The arguments of the nodes with this operator, and the other nodes as they are. `flatMap` takes ten times as long. */
function flatten(nodes: Expression[], op: 'add' | 'mul'): Expression[] {
  const flat: Expression[] = [];
  for (const node of nodes) {
    if (node.op === op) flat.push(...node.args);
    else flat.push(node);
  }
  return flat;
}

/** An operation with other arguments, which are already simplified. */
function rebuild(node: Operation, args: Expression[]): Expression {
  if (node.op === 'add') return sum(args);
  if (node.op === 'mul') return product(args);
  if (node.op === 'pow') return raise(args[0], args[1]);
  const whole = call(node.op, ...args);
  if (args.every(isScalar)) return args.reduce((a, b) => scalar(a.value, a, b), literal(valueAt(whole, [])));
  const [first] = args;
  if (args.length > 1) return whole;
  if (node.op === 'log' && first.op === 'exp') return first.args[0];
  if (node.op === 'exp') {
    const terms = termsOf(first);
    const index = terms.findIndex((term) => splitCoefficient(term)[1].op === 'log');
    if (index >= 0) {
      const [exponent, logarithm] = splitCoefficient(terms[index]);
      return product([
        raise((logarithm as Operation).args[0], exponent),
        simplify(call('exp', add(...terms.toSpliced(index, 1)))),
      ]);
    }
  }
  const [coefficient, rest] = splitCoefficient(first);
  if (node.op === 'abs' && rest.op === 'abs' && coefficient.value > 0) return first;
  if (node.op === 'abs' && !isLiteral(coefficient, 1)) {
    return product([scalar(Math.abs(coefficient.value), coefficient), call('abs', rest)]);
  }
  const isFalling = termsOf(first).every((term) => isScalar(term) || splitCoefficient(term)[0].value < 0);
  if (isFalling && (EVEN.includes(node.op) || ODD.includes(node.op))) {
    const angle = product([literal(-1), first]);
    const mirrored = node.op === 'sin' || node.op === 'cos' ? sinusoid(node.op, angle) : call(node.op, angle);
    return EVEN.includes(node.op) ? mirrored : product([literal(-1), mirrored]);
  }
  return node.op === 'sin' || node.op === 'cos' ? sinusoid(node.op, first) : whole;
}

/** Brings a fitted phase within ±π, and turns a fixed one of whole quarter turns into the choice of sine or cosine. */
function sinusoid(op: 'sin' | 'cos', angle: Expression): Expression {
  const terms = termsOf(angle);
  const phase = terms.at(-1)!;
  if (!isScalar(phase)) return call(op, angle);
  const rest = terms.slice(0, -1);
  const quarters = phase.value / (Math.PI / 2);
  if (phase.op === 'constant')
    return call(op, add(...rest, constant(phase.value - 2 * Math.PI * Math.round(quarters / 4))));
  if (!(Math.abs(quarters - Math.round(quarters)) < QUARTER_TURN_TOLERANCE)) return call(op, angle);
  const turn = (Math.round(quarters) + Number(op === 'cos')) & 3;
  return scaled(literal(turn < 2 ? 1 : -1), call(turn % 2 ? 'cos' : 'sin', add(...rest)));
}

/** Names only the constants that occur more than once, in an order that does not depend on what they were called. */
export function anonymize(root: Expression): Expression {
  const names = nodesOf(root).map((node) => (node.op === 'constant' ? node.name : undefined));
  return mapConstants(root, ({ name, value }, slot) =>
    name && names.indexOf(name) !== names.lastIndexOf(name)
      ? { op: 'constant', value, name: `k${slot}` }
      : constant(value),
  );
}

export function splitCoefficient(term: Expression): [Scalar, Expression] {
  const factors = factorsOf(term);
  return isScalar(factors[0]) ? [factors[0], mul(...factors.slice(1))] : [literal(1), term];
}

/** Groups equal expressions, in a fixed order of their shapes, and adds up the amounts that came with them. */
function collect(items: [Scalar, Expression][]): [Scalar, Expression][] {
  if (items.length === 1 && !isLiteral(items[0][0], 0)) return items;
  const groups: { shape: string; amount: Scalar; node: Expression }[] = [];
  for (const [amount, node] of items) {
    const shape = shapeOf(node);
    const same = groups.find(
      (group) =>
        group.shape === shape && (!shape.includes('#c') || JSON.stringify(group.node) === JSON.stringify(node)),
    );
    if (same) same.amount = scalar(same.amount.value + amount.value, same.amount, amount);
    else groups.push({ shape, amount, node });
  }
  groups.sort((a, b) => a.shape.length - b.shape.length || (a.shape < b.shape ? -1 : Number(a.shape > b.shape)));
  return groups.filter(({ amount }) => !isLiteral(amount, 0)).map(({ amount, node }) => [amount, node]);
}

function scaled(coefficient: Scalar, node: Expression): Expression {
  if (isLiteral(node, 1)) return coefficient;
  return isLiteral(coefficient, 1) ? node : mul(coefficient, ...factorsOf(node));
}

function sum(args: Expression[]): Expression {
  const terms = collect(flatten(args, 'add').map(splitCoefficient)).map(([amount, node]) => scaled(amount, node));
  return add(...terms.filter((term) => !isNumber(term)), ...terms.filter(isNumber));
}

/** A sum whose terms all have fitted coefficients can absorb any scale. */
const hasFreeScale = (node: Expression): boolean =>
  node.op === 'add' && node.args.every((term) => splitCoefficient(term)[0].op === 'constant');

/** Whether multiplying each term by the coefficient leaves no more numbers than before. */
function distributes(coefficient: Scalar, terms: Expression[]): boolean {
  const fixed = terms.filter((term) => splitCoefficient(term)[0].op === 'literal');
  return isLiteral(coefficient, -1) || fixed.length <= Number(coefficient.op === 'constant');
}

/** Takes out of a factor the scale that a coefficient could carry instead. */
function withoutScale(base: Expression, exponent: number): [number, Expression] | undefined {
  if (base.op === 'abs') {
    const freed = withoutScale(base.args[0], 1);
    return freed && [Math.abs(freed[0]) ** exponent, call('abs', freed[1])];
  }
  if (base.op === 'exp') {
    const terms = termsOf(base.args[0]);
    const offset = terms.at(-1)!;
    if (!isScalar(offset) || offset.op === 'literal') return undefined;
    return [Math.exp(offset.value * exponent), call('exp', add(...terms.slice(0, -1)))];
  }
  if (!hasFreeScale(base)) return undefined;
  const terms = termsOf(base).map(splitCoefficient);
  const lead = terms[0][0].value;
  const scale = Number.isInteger(exponent) ? lead : Math.abs(lead);
  const rest = terms.map(([{ value }, node], i) => scaled(i ? constant(value / scale) : literal(value / scale), node));
  return [scale ** exponent, add(...rest)];
}

function product(args: Expression[]): Expression {
  const flat = flatten(args, 'mul');
  let coefficient = flat.filter(isScalar).reduce((a, b) => scalar(a.value * b.value, a, b), literal(1));
  if (isLiteral(coefficient, 0)) return literal(0);
  let others: Expression[] = flat.filter((factor) => !isScalar(factor));
  if (others.length === 1 && others[0].op === 'add' && distributes(coefficient, others[0].args)) {
    return sum(others[0].args.map((term) => product([coefficient, term])));
  }
  const exponents = others.filter((factor): factor is Operation => factor.op === 'exp').map(({ args }) => args[0]);
  if (exponents.length > 1) {
    return product([coefficient, ...others.filter(({ op }) => op !== 'exp'), simplify(call('exp', add(...exponents)))]);
  }
  const powers = others.map((factor): [Scalar, Expression] => {
    const [base, exponent] = factor.op === 'pow' && isScalar(factor.args[1]) ? factor.args : [factor, literal(1)];
    const freed = withoutScale(base, (exponent as Scalar).value);
    if (!freed || !isSafeScale(freed[0])) return [exponent as Scalar, base];
    coefficient = constant(coefficient.value * freed[0]);
    return [exponent as Scalar, freed[1]];
  });
  others = collect(powers).map(([exponent, base]) => (isLiteral(exponent, 1) ? base : call('pow', base, exponent)));
  return scaled(coefficient, mul(...others));
}

function raise(base: Expression, exponent: Expression): Expression {
  if (isLiteral(exponent, 0) || isLiteral(base, 1)) return literal(1);
  if (isLiteral(exponent, 1)) return base;
  if (base.op === 'exp') return simplify(call('exp', mul(exponent, base.args[0])));
  if (!isScalar(exponent)) return call('pow', base, exponent);
  if (isScalar(base)) return scalar(base.value ** exponent.value, base, exponent);
  const whole = exponent.op === 'literal' && Number.isInteger(exponent.value);
  if (base.op === 'abs' && whole && exponent.value % 2 === 0) return raise(base.args[0], exponent);
  if (base.op === 'pow') {
    // A fractional power of a whole one does not merge: √(x²) is not x.
    const inner = base.args[1];
    if (whole || inner.op !== 'literal' || !Number.isInteger(inner.value))
      return raise(base.args[0], product([inner, exponent]));
  }
  if (base.op === 'mul') {
    if (whole) return product(base.args.map((factor) => raise(factor, exponent)));
    const [coefficient, rest] = splitCoefficient(base);
    const scale = coefficient.value ** exponent.value;
    if (coefficient.op === 'constant' && isSafeScale(scale)) return product([constant(scale), raise(rest, exponent)]);
  }
  return call('pow', base, exponent);
}
