// The left side of a user's equation, which names its target.
import { nameVariables } from '../../equations/syntax/names.js';
import { InputError } from '../../errors.js';
import { brief, listed, withoutUnit } from '../../tables/names.js';

/** As it was typed, in the last statement. A Python function has none. */
export function leftSideOf(equation: string): string | undefined {
  if (/^[ \t]*def\s|\blambda\s[^:\n]{0,200}:/m.test(equation)) return undefined;
  const code = equation.replace(/(^|\s)#.*/g, '').trimEnd();
  let [depth, start, left] = [0, 0, undefined as string | undefined];
  for (const { 0: sign, index } of code.matchAll(/[<>=!+*/-]=|[=()[\];\n]/g)) {
    if ('(['.includes(sign)) depth++;
    else if (')]'.includes(sign)) depth--;
    else if (depth > 0) continue;
    else if (sign === '=') left ??= code.slice(start, index);
    else if (';\n'.includes(sign) && index < code.length - 1) [start, left] = [index + 1, undefined];
  }
  return left?.trim().replace(/^([`"'])(.*)\1$/, '$2');
}

/** The column that a left side names. `y(x)` names y. */
export function columnNamed(left: string, names: string[]): string | undefined {
  const { inputs } = nameVariables(names, 'the_target');
  const exact = inputs.find(({ name, identifier }) => left === name || left === identifier);
  const loose = inputs.find(({ name, identifier }) => [identifier, withoutUnit(name)].includes(withoutUnit(left)));
  return (exact ?? loose)?.name;
}

/** A left side that is no column stands for the target only where --target says so. */
export function checkLeftSide(left: string, file: string, names: string[], target?: string): void {
  const column = columnNamed(left, names);
  if (column === undefined && target === undefined) {
    const wayOut = /^[d∂].*\/\s*[d∂]|['′]$/.test(left)
      ? 'To fit a differential equation, name the column of time with --dynamics.'
      : 'Put one of them on the left, or name the target with --target.';
    throw new InputError(
      `${file} has no column "${brief(left)}", which is the equation's left side. Its columns are: ${listed(names)}. ${wayOut}`,
    );
  }
  if (column !== undefined && target !== undefined && column !== target) {
    throw new InputError(
      `The equation's left side is "${column}", but the target is "${target}". Make --target and the left side agree.`,
    );
  }
}
