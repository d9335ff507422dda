// Groups of rows that follow one form, each with its own constants but for those that they share.
import { InputError } from '../../errors.js';
import { listed } from '../../report/parts/words.js';
import { brief, withoutUnit } from '../../tables/names.js';
import type { Column } from '../numerics/rows.js';
import { constantsOf, flattened, input, mapConstants, type Expression } from '../syntax/expression.js';
import { identifierOf, timeLegend, type Variables } from '../syntax/names.js';
import { toLatex, toNumpy, toText } from '../syntax/notation.js';
import type { Written } from './fit.js';

/** Any number that a person typed comes back unchanged with so many. */
const TYPED_DIGITS = 15;

/** The rows of each group, in the order of the column's labels. A row with a gap there is in none. */
export function rowsByGroup({ labels = [], values }: Column): number[][] {
  const groups = labels.map((): number[] => []);
  values.forEach((group, row) => groups[group]?.push(row));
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

/** The form with its constants by name, and a Python function whose last argument is the group. */
export function writeGroups(
  form: Expression,
  { inputs, target }: Variables,
  column: string,
  equations: [label: string, equation: Expression][],
): Written {
  // As inputs, the constants are written by name in every notation.
  const constants = constantsOf(form).map(({ name = '' }) => ({ name, identifier: identifierOf(name) || 'c' }));
  const flat = flattened(form);
  const symbolic = mapConstants(flat, (_, slot) => input(inputs.length + slot));
  const names = inputs.map(({ identifier }) => identifier);
  let group = identifierOf(withoutUnit(column)) || 'group';
  while (names.includes(group)) group += '_';
  const python = [
    'import numpy as np',
    '',
    '_GROUPS = {',
    ...equations.map(
      ([label, equation]) =>
        `    ${JSON.stringify(label)}: lambda ${names.join(', ')}: ${toNumpy(equation, { inputs, target })},`,
    ),
    '}',
    '',
    '',
    `def equation(${[...names, group].join(', ')}):`,
    `    """Predicts ${target.identifier}, where ${group} names the group."""`,
    ...timeLegend({ inputs, target }).map((line) => `    # ${line}`),
    '    # A group that is named by a number may be given as a float.',
    '    _key = lambda group: str(group) if str(group) in _GROUPS else str(group).removesuffix(".0")',
    '    _one = lambda group, *row: _GROUPS[_key(group)](*np.array(row, dtype=float))',
    `    return np.vectorize(_one, otypes=[float])(${[group, ...names].join(', ')})`,
    '',
  ];
  return {
    expression: toText(flat, { inputs, target }, TYPED_DIGITS),
    latex: toLatex(symbolic, { inputs: [...inputs, ...constants], target }, TYPED_DIGITS),
    python: python.join('\n'),
  };
}

/** Each sentence once, with the groups that it holds for, unless it holds for all. */
export function byGroups(sentences: string[][], labels: string[]): string[] {
  const holders = new Map<string, string[]>();
  sentences.forEach((own, at) => {
    const label = `"${brief(labels[at])}"`;
    for (const sentence of own) if (!holders.get(sentence)?.push(label)) holders.set(sentence, [label]);
  });
  return [...holders].map(([sentence, named]) =>
    named.length < labels.length ? `In ${listed(named, 5)}: ${sentence}` : sentence,
  );
}
