// Fits a user's equation to a table. The equation chooses the columns, so a gap in another one costs no row.
import { constantsOf, inputsOf } from '../../equations/syntax/expression.js';
import { fitEquation, readFormula, type FitResult } from '../../equations/fitting/fit.js';
import { nameVariables } from '../../equations/syntax/names.js';
import { InputError } from '../../errors.js';
import type { RawColumn } from '../../tables/column.js';
import { readSheet } from '../../tables/sheet.js';
import { chooseColumns, chosen, namesOf } from '../../tables/table.js';
import { checkLeftSide, columnNamed, leftSideOf } from '../discover/left-side.js';
import type { FitSettings } from './settings.js';
import { measurementsOf } from '../discover/snapshot.js';

export interface TableFit extends FitResult {
  target: string;
  notes: string[];
}

export async function fitTable(file: string, settings: FitSettings): Promise<TableFit> {
  const { equation, uncertainty, start, error } = settings;
  const expected = [settings.target, uncertainty].filter((name) => name !== undefined);
  const sheet = await readSheet(file, settings, { expected, hints: equation.match(/\p{L}[\p{L}\p{N}_]*/gu) ?? [] });
  const left = leftSideOf(equation);
  const named = settings.target === undefined ? undefined : chosen(sheet, settings.target, '--target').name;
  const target = named ?? (left === undefined ? undefined : columnNamed(left, namesOf(sheet)));
  const others = [
    ...(target === undefined ? [] : [chosen(sheet, target, '--target')]),
    ...(uncertainty === undefined ? [] : [chosen(sheet, uncertainty, '--uncertainty')]),
  ];
  // The possible inputs come first, so that one that is named by its position has the same name in both readings.
  const isInput = (column: RawColumn): boolean => column.isNumeric && !others.includes(column);
  const ordered = sheet.columns.toSorted((a, b) => Number(isInput(b)) - Number(isInput(a)));
  const used = columnsIn(equation, ordered);
  if (left !== undefined) checkLeftSide(left, file, namesOf(sheet), named);
  const table = chooseColumns(sheet, { target, uncertainty, error, inputs: used });
  // All columns are named, as they were when the equation was first read, so that each name means the same.
  const inputs = sheet.columns
    .filter(({ name, isNumeric }) => isNumeric && name !== table.target.name && name !== table.uncertainty?.name)
    .map(
      ({ name }) =>
        table.inputs.find((input) => input.name === name) ?? { name, values: new Float64Array(table.lines.length) },
    );
  const result = fitEquation(measurementsOf({ ...table, inputs }), equation, {
    start: typeof start === 'string' ? readStart(start) : start,
    relative: error === 'relative',
  });
  return { ...result, target: table.target.name, notes: table.notes };
}

function columnsIn(equation: string, columns: RawColumn[]): string[] {
  const names = columns.map(({ name }) => name);
  // Which column is the target depends on which ones the equation uses, so here all are inputs.
  const variables = nameVariables(names, 'the_target');
  const formula = readFormula(equation, variables);
  const used = inputsOf(formula);
  const unused = variables.inputs.filter((_, index) => !used.includes(index));
  // Symbols such as T and t differ by case on purpose. A word that does is a slip, and would be fitted as a constant.
  for (const { name = '' } of constantsOf(formula)) {
    const meant = unused.find(({ identifier }) => identifier.toLowerCase() === name.toLowerCase());
    if (!meant || name.length < 3) continue;
    throw new InputError(
      `"${name}" in the equation is not a column, but ${meant.identifier} is. Write that, or give the constant another name.`,
    );
  }
  return used.map((index) => names[index]);
}

function readStart(text: string): Record<string, number> {
  const pairs = text.split(/[,;]/).filter((pair) => pair.trim());
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, name, value] = /^\s*([^=\s]+)\s*=\s*(\S+)\s*$/.exec(pair) ?? [];
      if (Number.isFinite(Number(value))) return [name, Number(value)];
      throw new InputError(`--start cannot hold "${pair.trim()}". Write it as b1=2,b2=0.1, with decimal points.`);
    }),
  );
}
