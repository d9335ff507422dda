import type { Dataset } from '../dataset.js';
import { constantsOf, type Expression } from '../syntax/expression.js';

/** By slot: the name that the user gave a constant, or else c1, c2 and so on, clear of every other name. */
export function namesFor(expression: Expression, { variables, constantNames: given = [] }: Dataset): string[] {
  const taken = [...[...variables.inputs, variables.target].map(({ identifier }) => identifier), ...given];
  let prefix = 'c';
  while (taken.some((name) => new RegExp(`^${prefix}\\d+$`).test(name))) prefix += 'c';
  let count = 0;
  return constantsOf(expression).map(({ name = '' }) => (given.includes(name) ? name : prefix + ++count));
}
