import { UNARY, type FunctionName, type UnaryName } from './functions.js';

/** An equation's right side, as plain JSON that is never changed in place. */
export type Expression = Input | Literal | Constant | Operation;

export interface Input {
  op: 'input';
  index: number;
}

/** A number that fitting leaves alone. */
export interface Literal {
  op: 'literal';
  value: number;
}

/** A number to fit. Constants with the same name are one constant. */
export interface Constant {
  op: 'constant';
  value: number;
  name?: string;
}

/** `add` and `mul` take two or more arguments. `where` takes four: `a < b ? c : d`. Division is a power of −1. */
export interface Operation {
  op: 'add' | 'mul' | 'pow' | 'min' | 'max' | 'where' | UnaryName;
  args: Expression[];
}

export const input = (index: number): Input => ({ op: 'input', index });
export const literal = (value: number): Literal => ({ op: 'literal', value });
export const constant = (value: number): Constant => ({ op: 'constant', value });
export const call = (op: Operation['op'], ...args: Expression[]): Operation => ({ op, args });
export const add = (...args: Expression[]): Expression =>
  args.length > 1 ? { op: 'add', args } : (args[0] ?? literal(0));
export const mul = (...args: Expression[]): Expression =>
  args.length > 1 ? { op: 'mul', args } : (args[0] ?? literal(1));
export const power = (base: Expression, exponent: number): Expression =>
  exponent === 1 ? base : call('pow', base, literal(exponent));
export const negate = (node: Expression): Expression =>
  node.op === 'literal' ? literal(-node.value) : mul(literal(-1), node);
/** With a coefficient to fit, which starts at `by`. */
export const times = (by: number, node: Expression): Expression => mul(constant(by), node);
export const subtract = (a: Expression, b: Expression): Expression => add(a, negate(b));
export const divide = (a: Expression, b: Expression): Expression => mul(a, power(b, -1));

export const isNumber = (node: Expression): node is Literal | Constant =>
  node.op === 'literal' || node.op === 'constant';
export const isOperation = (node: Expression): node is Operation => node.op !== 'input' && !isNumber(node);
export const isLiteral = (node: Expression, value: number): boolean => node.op === 'literal' && node.value === value;
export const termsOf = (node: Expression): Expression[] => (node.op === 'add' ? node.args : [node]);
export const factorsOf = (node: Expression): Expression[] => (node.op === 'mul' ? node.args : [node]);

/** Every node, parents first. A node's place in this list is its position. */
export function nodesOf(root: Expression, found: Expression[] = []): Expression[] {
  found.push(root);
  if (isOperation(root)) for (const arg of root.args) nodesOf(arg, found);
  return found;
}

function contains(node: Expression, test: (node: Expression) => boolean): boolean {
  return test(node) || (isOperation(node) && node.args.some((arg) => contains(arg, test)));
}

export const usesInput = (node: Expression): boolean => contains(node, ({ op }) => op === 'input');

/** The indices of the inputs used, in order. */
export function inputsOf(root: Expression): number[] {
  return [...new Set(nodesOf(root).flatMap((node) => (node.op === 'input' ? [node.index] : [])))].sort((a, b) => a - b);
}

export function mapLeaves(node: Expression, change: (leaf: Input | Literal | Constant) => Expression): Expression {
  return isOperation(node) ? { op: node.op, args: node.args.map((arg) => mapLeaves(arg, change)) } : change(node);
}

/** Joins nested sums and products, and puts fixed numbers first in a product. Unlike `simplify`, it keeps any other order. */
export function flattened(node: Expression): Expression {
  if (!isOperation(node)) return node;
  const args = node.args.map(flattened);
  if (node.op === 'pow' && isLiteral(args[1], 1)) return args[0];
  if (node.op !== 'add' && node.op !== 'mul') return call(node.op, ...args);
  const flat = args.flatMap((arg) => (arg.op === node.op ? arg.args : [arg]));
  if (node.op === 'add') return add(...flat);
  const numbers = flat.filter((arg) => arg.op === 'literal' && arg.value !== 1);
  return mul(...numbers, ...flat.filter(({ op }) => op !== 'literal'));
}

/** Puts an expression in the place of each input. */
export function withInputs(root: Expression, inputs: Expression[]): Expression {
  return mapLeaves(root, (leaf) => (leaf.op === 'input' ? inputs[leaf.index] : leaf));
}

export function replaceAt(root: Expression, position: number, replacement: Expression): Expression {
  let next = 0;
  const visit = (node: Expression): Expression => {
    if (next > position) return node;
    if (next++ === position) return replacement;
    return isOperation(node) ? { op: node.op, args: node.args.map(visit) } : node;
  };
  return visit(root);
}

/** Numbers the distinct constants in the order that they are met. */
export class Slots {
  private readonly names: (string | undefined)[] = [];

  of({ name }: Constant): number {
    const known = name === undefined ? -1 : this.names.indexOf(name);
    return known < 0 ? this.names.push(name) - 1 : known;
  }
}

/** Replaces each constant, given its slot, which counts from left to right. */
export function mapConstants(root: Expression, change: (node: Constant, slot: number) => Expression): Expression {
  const numbering = new Slots();
  return mapLeaves(root, (leaf) => (leaf.op === 'constant' ? change(leaf, numbering.of(leaf)) : leaf));
}

/** The distinct constants, by slot. */
export function constantsOf(root: Expression, numbering = new Slots(), found: Constant[] = []): Constant[] {
  if (root.op === 'constant') found[numbering.of(root)] = root;
  else if (isOperation(root)) for (const arg of root.args) constantsOf(arg, numbering, found);
  return found;
}

export function withValues(root: Expression, values: ArrayLike<number>): Expression {
  return mapConstants(root, ({ name }, slot) =>
    name === undefined ? constant(values[slot]) : { op: 'constant', value: values[slot], name },
  );
}

/** The value for one row of inputs. */
export function valueAt(node: Expression, row: ArrayLike<number>): number {
  if (node.op === 'input') return row[node.index];
  if (isNumber(node)) return node.value;
  const args = node.args.map((arg) => valueAt(arg, row));
  switch (node.op) {
    case 'add':
      return args.reduce((a, b) => a + b);
    case 'mul':
      return args.reduce((a, b) => a * b);
    case 'pow':
      return args[0] ** args[1];
    case 'min':
    case 'max':
      return Math[node.op](...args);
    case 'where':
      return args[0] < args[1] ? args[2] : args[3];
    default:
      return UNARY[node.op].value(args[0]);
  }
}

/** As written on paper: 1 for each input, number and operator, and 2 for each fitted constant and function. Signs are free. */
export function complexityOf(node: Expression): number {
  if (!isOperation(node)) return node.op === 'constant' ? 2 : 1;
  if (node.op !== 'mul') {
    const own = node.op === 'add' ? node.args.length - 1 : node.op === 'pow' ? 1 : 2;
    return node.args.reduce((sum, arg) => sum + complexityOf(arg), own);
  }
  let total = -1;
  let hasNumerator = false;
  for (const factor of node.args) {
    if (isLiteral(factor, -1)) continue;
    const divides = factor.op === 'pow' && isLiteral(factor.args[1], -1);
    total += 1 + complexityOf(divides ? factor.args[0] : factor);
    hasNumerator ||= !divides;
  }
  return hasNumerator ? total : total + 2;
}

/** Equal for expressions that differ only in the values of their constants. */
export function shapeOf(node: Expression): string {
  if (node.op === 'input') return `x${node.index}`;
  if (node.op === 'literal') return `#${node.value}`;
  if (node.op === 'constant') return `#c${node.name ?? ''}`;
  let shape = `${node.op}(${shapeOf(node.args[0])}`;
  for (let i = 1; i < node.args.length; i++) shape += `,${shapeOf(node.args[i])}`;
  return `${shape})`;
}

/** The first function used that is not among those allowed. */
export function forbiddenFunction(root: Expression, allowed: readonly FunctionName[]): FunctionName | undefined {
  for (const node of nodesOf(root)) {
    if (!isOperation(node) || node.op === 'add' || node.op === 'mul') continue;
    const exponent = node.args[1];
    if (node.op === 'pow' && exponent.op === 'literal') {
      if (Number.isInteger(exponent.value)) continue;
      if (Number.isInteger(2 * exponent.value)) {
        if (allowed.includes('sqrt')) continue;
        return 'sqrt';
      }
    }
    if (!allowed.includes(node.op)) return node.op;
  }
  return undefined;
}
