import { InputError } from '../errors.js';
import { inputsOf } from './syntax/expression.js';
import type { Equation, FittedInput } from './pick/result.js';
import type { Column } from './numerics/rows.js';
import { valuesOf } from './numerics/tape.js';

export interface Prediction {
  /** Not finite where the equation is undefined. */
  values: Float64Array;
  /** For each row, the headers of the inputs that lie outside the range that the equation was fitted on. */
  outside: string[][];
}

/** Columns are matched by header, in any order. Only those that the equation uses are needed. */
export function predict({ tree }: Pick<Equation, 'tree'>, inputs: FittedInput[], columns: Column[]): Prediction {
  const count = columns[0]?.values.length ?? 0;
  const used = inputsOf(tree);
  const values = inputs.map(({ name, identifier }, index) => {
    const column = columns.find((other) => other.name === name) ?? columns.find((other) => other.name === identifier);
    if (column || !used.includes(index)) return column?.values ?? new Float64Array(count);
    const present = columns.map((other) => other.name).join(', ');
    throw new InputError(
      `The equation needs a column "${name}". The table's numeric columns are: ${present}. Add or rename one.`,
    );
  });
  const isOutside = (index: number, row: number): boolean =>
    values[index][row] < inputs[index].range[0] || values[index][row] > inputs[index].range[1];
  return {
    values: valuesOf(tree, values, count),
    outside: Array.from({ length: count }, (_, row) =>
      used.filter((index) => isOutside(index, row)).map((index) => inputs[index].name),
    ),
  };
}
