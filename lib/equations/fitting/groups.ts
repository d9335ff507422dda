// Groups of rows that follow one form, each with its own constants but for those that they share.
import { InputError } from '../../errors.js';
import type { Column } from '../numerics/rows.js';

/** The rows of each group, in the order of the column's labels. */
export function rowsByGroup({ labels = [], values }: Column): number[][] {
  const groups = labels.map((): number[] => []);
  values.forEach((group, row) => groups[group].push(row));
  return groups;
}

/** The slots of the constants that `--shared` names. */
export function sharedSlots(shared: string[], names: string[]): number[] {
  const wanted = shared.flatMap((text) => text.split(/[\s,]+/)).filter(Boolean);
  const unknown = wanted.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new InputError(
      `--shared names "${unknown}", but the equation's constants are: ${names.join(', ') || 'none'}.`,
    );
  }
  return [...names.keys()].filter((slot) => wanted.includes(names[slot]));
}
