// An equation with what the user said of its constants, checked before any fitting.
import { InputError } from '../../errors.js';
import { constantsOf, type Expression } from '../syntax/expression.js';
import type { Bounds } from './bounds.js';
import { sharedSlots } from './groups.js';

export interface Model {
  expression: Expression;
  /** By slot, where one was given. */
  start: (number | undefined)[];
  bounds?: Bounds;
  /** The slots that have one value in all groups. */
  shared: number[];
}

export interface ConstantOptions {
  /** Starting values for some or all of the constants. */
  start?: Record<string, number>;
  /** Null leaves an end open. */
  bounds?: Record<string, [low: number | null, high: number | null]>;
  shared?: string[];
}

export const constantNames = (expression: Expression): string[] => constantsOf(expression).map(({ name }) => name!);

export function modelOf(expression: Expression, options: ConstantOptions): Model {
  const names = constantNames(expression);
  const bySlot = <T>(given: Record<string, T> = {}, what: string): (T | undefined)[] => {
    const unknown = Object.keys(given).find((name) => !names.includes(name));
    if (unknown === undefined) return names.map((name) => (Object.hasOwn(given, name) ? given[name] : undefined));
    throw new InputError(
      `${what} is given for "${unknown}", but the equation's constants are: ${names.join(', ') || 'none'}.`,
    );
  };
  const start = bySlot(options.start, 'A start');
  const given = bySlot(options.bounds, 'A bound');
  const bounds: Bounds = given.map((ends) => [ends?.[0] ?? -Infinity, ends?.[1] ?? Infinity]);
  names.forEach((name, slot) => {
    const [value, [low, high]] = [start[slot], bounds[slot]];
    if (!(low < high)) {
      throw new InputError(
        `The bounds of "${name}" are ${low} and ${high}. Put the lower one first. To fix a constant, write its number in the equation.`,
      );
    }
    if (value === undefined) return;
    if (!Number.isFinite(value)) throw new InputError(`The start for "${name}" must be a finite number.`);
    if (value < low || value > high)
      throw new InputError(`The start for "${name}" is ${value}, outside its bounds. Change --start or --bounds.`);
  });
  const shared = sharedSlots(options.shared ?? [], names);
  return { expression, start, bounds: given.some(Boolean) ? bounds : undefined, shared };
}
