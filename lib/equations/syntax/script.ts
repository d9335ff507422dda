// Finds the equation in a script that also has helper functions, or an example of its use.
import type { SyntaxNode } from '@lezer/common';
import { partsOf } from './tree.js';
import { isDefinition, type Definition, type Scope, type Value } from './values.js';

const defines = ({ name }: SyntaxNode): boolean => name === 'FunctionDefinition' || name === 'DecoratedStatement';
const isFormula = (statement: SyntaxNode): boolean =>
  /^(Binary|Unary)Expression$/.test(partsOf(statement).at(-1)?.name ?? '');

/** What follows the last function is an example of its use, and is left out, unless it is one closing formula. */
export function statementsOf(top: SyntaxNode, code: string): SyntaxNode[] {
  const statements = partsOf(top).flatMap((node) => (node.name === 'StatementGroup' ? partsOf(node) : [node]));
  const end = statements.findLastIndex(defines) + 1;
  const isClosed = end === statements.length - 1 && isFormula(statements[end]) && !/\bdef equation\b/.test(code);
  return end === 0 || isClosed ? statements : statements.slice(0, end);
}

/** The one named `equation`, or else the last function that no other one calls. */
export function mainFunction(scope: Scope, code: string): Value | undefined {
  const functions = [...scope].filter((entry): entry is [string, Definition] => isDefinition(entry[1]));
  const isHelper = (name: string): boolean =>
    functions.some(([other, { body }]) => other !== name && code.slice(body.from, body.to).split(/\W+/).includes(name));
  return scope.get('equation') ?? (functions.findLast(([name]) => !isHelper(name)) ?? functions.at(-1))?.[1];
}
