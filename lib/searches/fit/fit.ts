// Fits a user's equation to a table. The equation chooses the columns, so a gap in another one costs no row.
import { constantsOf, inputsOf, type Expression } from '../../equations/syntax/expression.js';
import { readFormula } from '../../equations/fitting/fit.js';
import type { ConstantOptions } from '../../equations/fitting/model.js';
import { regress, type FitResult } from '../../equations/fitting/regression.js';
import type { Curve } from '../../equations/prediction.js';
import { readUnits } from '../../equations/units/columns.js';
import { UNBALANCED } from '../../equations/units/constants.js';
import { nameVariables, type Variable } from '../../equations/syntax/names.js';
import { InputError } from '../../errors.js';
import type { RawColumn } from '../../tables/column.js';
import { readSheet } from '../../tables/sheet.js';
import { chooseColumns, chosen, found, namesOf, type Table } from '../../tables/table.js';
import { checkLeftSide, columnNamed, leftSideOf } from '../discover/left-side.js';
import type { FitSettings } from './settings.js';
import { measurementsOf } from '../discover/snapshot.js';

export interface TableFit extends FitResult {
  target: string;
  notes: string[];
}

export interface FittedTable {
  table: Table;
  fit: TableFit;
  curves: Curve[];
}

export async function fitTable(file: string, settings: FitSettings): Promise<FittedTable> {
  const { equation, uncertainty, by, error } = settings;
  const constants = constantOptions(settings);
  const expected = [settings.target, uncertainty, by].filter((name) => name !== undefined);
  const sheet = await readSheet(file, settings, { expected, hints: equation.match(/\p{L}[\p{L}\p{N}_]*/gu) ?? [] });
  const left = leftSideOf(equation);
  const named = settings.target === undefined ? undefined : chosen(sheet, settings.target, '--target').name;
  const target = named ?? (left === undefined ? undefined : columnNamed(left, namesOf(sheet)));
  const others = [
    ...(target === undefined ? [] : [chosen(sheet, target, '--target')]),
    ...(uncertainty === undefined ? [] : [chosen(sheet, uncertainty, '--uncertainty')]),
    ...(by === undefined ? [] : [found(sheet, by, '--by')]),
  ];
  // The possible inputs come first, so that one that is named by its position has the same name in both readings.
  const isInput = (column: RawColumn): boolean => column.isNumeric && !others.includes(column);
  const ordered = sheet.columns.toSorted((a, b) => Number(isInput(b)) - Number(isInput(a)));
  const used = columnsIn(equation, ordered);
  if (left !== undefined) checkLeftSide(left, file, namesOf(sheet), named);
  const table = chooseColumns(sheet, { target, uncertainty, by, error, inputs: used });
  // All columns are named, as they were when the equation was first read, so that each name means the same.
  const inputs = sheet.columns
    .filter(({ name, isNumeric }) => isNumeric && name !== table.target.name && name !== table.uncertainty?.name)
    .filter(({ name }) => name !== table.group?.name || used.includes(name))
    .map(
      ({ name }) =>
        table.inputs.find((input) => input.name === name) ?? { name, values: new Float64Array(table.lines.length) },
    );
  const given = await readUnits(table, settings.units, table.notes);
  const units = given && { ...given, inputs: inputs.map((input) => given.inputs[table.inputs.indexOf(input)] ?? null) };
  const { result, curves } = regress(measurementsOf({ ...table, inputs, units }), equation, {
    ...constants,
    relative: error === 'relative',
    robust: settings.loss === 'robust',
  });
  if (result.unitsBalance === false) result.warnings.push(UNBALANCED);
  return { table: { ...table, inputs }, fit: { ...result, target: table.target.name, notes: table.notes }, curves };
}

function columnsIn(equation: string, columns: RawColumn[]): string[] {
  const names = columns.map(({ name }) => name);
  // Which column is the target depends on which ones the equation uses, so here all are inputs.
  const variables = nameVariables(names, 'the_target');
  const formula = readFormula(equation, variables);
  refuseMiscased(formula, variables.inputs);
  return inputsOf(formula).map((index) => names[index]);
}

/** Symbols such as T and t differ by case on purpose. A word that does is a slip, and would be fitted as a constant. */
export function refuseMiscased(formula: Expression, columns: Variable[]): void {
  const used = inputsOf(formula);
  const unused = columns.filter((_, index) => !used.includes(index));
  for (const { name = '' } of constantsOf(formula)) {
    const meant = unused.find(({ identifier }) => identifier.toLowerCase() === name.toLowerCase());
    if (!meant || name.length < 3) continue;
    throw new InputError(
      `"${name}" in the equation is not a column, but ${meant.identifier} is. Write that, or give the constant another name.`,
    );
  }
}

export function constantOptions({ start, bounds, shared }: FitSettings): ConstantOptions {
  const number = (text: string): number | undefined =>
    text.trim() && Number.isFinite(Number(text)) ? Number(text) : undefined;
  const ends = (text: string): [number | null, number | null] | undefined => {
    const [low, high, ...rest] = text
      .split(':')
      .map((end) => (/^([+-]?inf(inity)?)?$/i.test(end.trim()) ? null : number(end)));
    return low === undefined || high === undefined || rest.length > 0 ? undefined : [low, high];
  };
  return {
    start: typeof start === 'string' ? readPairs('--start', start, 'b1=2,b2=0.1', number) : start,
    bounds: typeof bounds === 'string' ? readPairs('--bounds', bounds, 'k=0:10,n=1:', ends) : bounds,
    shared,
  };
}

function readPairs<T>(
  flag: string,
  text: string,
  example: string,
  read: (text: string) => T | undefined,
): Record<string, T> {
  const pairs = new Map<string, T>();
  for (const pair of text.split(/[,;]/).filter((part) => part.trim())) {
    const [, name, given = ''] = /^\s*([^=\s]+)\s*=(.*)$/.exec(pair) ?? [];
    const value = read(given);
    if (value === undefined)
      throw new InputError(`${flag} cannot hold "${pair.trim()}". Write it as ${example} with decimal points.`);
    if (pairs.has(name)) throw new InputError(`${flag} names "${name}" twice. Leave one out.`);
    pairs.set(name, value);
  }
  return Object.fromEntries(pairs);
}
