// What a Python name can hold while an equation is read, and how NumPy's functions apply to it.
import type { SyntaxNode } from '@lezer/common';
import { call, isOperation, type Expression } from './expression.js';
import { Refusal } from './tree.js';
import { ACROSS_ROWS, FUNCTIONS } from './vocabulary.js';

export interface Definition {
  parameters: SyntaxNode[][];
  body: SyntaxNode;
  scope: Scope;
}
export type Value = Expression | Value[] | Definition | null;
export type Scope = Map<string, Value>;

/** Over three times the largest complexity that a search allows, and within the buffers of a tape. */
const MAX_NODES = 1000;
/** How many constants `params` holds. Only those that are used become part of the equation. */
const VECTOR_LENGTH = 64;
export const TOO_LONG = 'Written out, it is too long. Write a shorter equation, with no recursion.';

export const named = (name: string): Expression => ({ op: 'constant', value: 1, name });
const isExpression = (value?: Value): value is Expression => !!value && 'op' in value;
export const isDefinition = (value?: Value): value is Definition => !!value && 'body' in value;
export const acrossRows = (text: string): Refusal =>
  new Refusal(`${text} reads across rows. An equation sees one row at a time.`);

/** A name that is indexed or unpacked, such as `params`, stands for a vector of constants. */
export function itemsOf(value: Value, place: string): Value[] {
  if (Array.isArray(value)) return value;
  if (!isExpression(value) || value.op !== 'constant') throw acrossRows(place);
  return Array.from({ length: VECTOR_LENGTH }, (_, index) => named(`${value.name}[${index}]`));
}

/** Also checks the size: variables share their expressions, so a short text can stand for a huge tree. */
export function single(value: Value): Expression {
  if (!isExpression(value))
    throw new Refusal('It has a list, a function or None where one number for each row is needed.');
  const pending = [value];
  for (let count = 0; pending.length > 0; count++) {
    const node = pending.pop()!;
    if (count > MAX_NODES) throw new Refusal(TOO_LONG);
    if (isOperation(node)) pending.push(...node.args);
  }
  return value;
}

export function clip(value: Value, low?: Value, high?: Value): Expression {
  const raised = low ? call('max', single(value), single(low)) : single(value);
  return high ? call('min', raised, single(high)) : raised;
}

/** `name` is without its module, and `written` is as the author wrote it. */
export function applyFunction(name: string, written: string, readArgs: () => Value[]): Value {
  if (written === 'min' || written === 'max') {
    const args = readArgs().map(single);
    if (args.length > 1) return args.reduce((a, b) => call(written, a, b));
  }
  const meaning = FUNCTIONS.get(name);
  if (!meaning) {
    if (ACROSS_ROWS.has(name.split('.').at(-1)!)) throw acrossRows(`${written}()`);
    throw new Refusal(`"${written}" is not a known function. If you meant a product, write it with *.`);
  }
  const args = readArgs();
  if (args.length !== meaning.length)
    throw new Refusal(`${name}() takes ${meaning.length} plain argument${meaning.length > 1 ? 's' : ''}.`);
  return meaning === FUNCTIONS.get('array') ? args[0] : meaning(...args.map(single));
}
