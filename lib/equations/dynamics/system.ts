// A system of differential equations: how it is read, and how it is written.
import type { Parsed } from '../../coevo/problem.js';
import { brief } from '../../tables/names.js';
import {
  add,
  call,
  complexityOf,
  constant,
  constantsOf,
  divide,
  factorsOf,
  flattened,
  input,
  inputsOf,
  isLiteral,
  literal,
  mapConstants,
  mul,
  termsOf,
  type Constant,
  type Expression,
  type Operation,
} from '../syntax/expression.js';
import { identifierOf, substituteHeaders, type Variable, type Variables } from '../syntax/names.js';
import { pythonModule, toArray, toLatex, toText } from '../syntax/notation.js';
import { parseEquation } from '../syntax/parser.js';
import { anonymize, simplify } from '../syntax/simplification.js';

/** Each state's rate. Constants with the same name are one constant, in whichever rates they stand. */
export type System = Expression[];

/** The rates as one expression, for what counts or numbers their parts. */
export const joined = (system: System): Operation => call('add', ...system);
export const sizeOf = (system: System): number => system.reduce((size, rate) => size + complexityOf(rate), 0);
export const valuesIn = (system: System): number[] => constantsOf(joined(system)).map(({ value }) => value);

export function mapSystem(system: System, change: (node: Constant, slot: number) => Expression): System {
  return (mapConstants(joined(system), change) as Operation).args;
}

export const withConstants = (system: System, values: number[]): System =>
  mapSystem(system, (node, slot) => ({ ...node, value: values[slot] }));

export const normalForm = (system: System): System => (anonymize(joined(system)) as Operation).args.map(simplify);

const divisorIn = (term: Expression, op: Expression['op']): Operation | undefined =>
  factorsOf(term).find(
    (one): one is Operation => one.op === 'pow' && one.args[0].op === op && isLiteral(one.args[1], -1),
  );

/** Writes a/(1/x + b) as a*x/(1 + b*x), which is also defined where x is 0. */
function withoutInnerFraction(term: Expression): Expression {
  const divisor = divisorIn(term, 'add');
  const parts = divisor ? termsOf(divisor.args[0]) : [];
  const state = parts.map((part) => divisorIn(part, 'input')).find(Boolean)?.args[0];
  if (!state) return term;
  const cleared = divide(state, add(...parts.map((part) => mul(part, state))));
  return simplify(mul(...factorsOf(term).map((factor) => (factor === divisor ? cleared : factor))));
}

/** Multiplies out a*x*(y - b), so that a rate reads as a sum of flows, unless that would take more constants. */
export function asFlows(system: System): System {
  const expanded = (term: Expression): Expression => {
    const factors = factorsOf(term);
    const at = factors.findIndex(({ op }) => op === 'add');
    if (at < 0) return term;
    const flows = simplify(add(...termsOf(factors[at]).map((part) => mul(...factors.with(at, part)))));
    return constantsOf(flows).length === constantsOf(term).length && constantsOf(term).length > 1 ? flows : term;
  };
  return system.map((rate) => simplify(add(...termsOf(rate).map(withoutInnerFraction).map(expanded))));
}

/** With numbers in place of names, in these slots or in all. */
export const filledIn = (system: System, slots?: number[]): System =>
  slots
    ? mapSystem(system, (node, slot) => (slots.includes(slot) ? literal(node.value) : node))
    : mapSystem(system, ({ value }) => literal(value)).map(simplify);

/** `columns` are the states, then the columns that drive them, then the time. */
const variablesOver = (columns: Variable[], target = { name: 'the_rate', identifier: 'the_rate' }): Variables => ({
  inputs: columns,
  target,
});

export const rateName = (columns: Variable[], state: number): string =>
  `d${columns[state].identifier}/d${columns.at(-1)!.identifier}`;

/** The column whose rate a left side such as dx/dt, dx_dt or x' names. */
function stateNamed(left: string, columns: Variable[]): number {
  const time = columns.at(-1)!;
  const bare = (text: string): string => text.replace(/[\s`"()]/g, '').replace(/[′’]/g, "'");
  const spellings = ({ name, identifier }: Variable): string[] => [bare(name), identifier];
  const under = [...spellings(time), 't'].flatMap((name) => [`/d${name}`, `_d${name}`]);
  return columns
    .slice(0, -1)
    .findIndex((column) =>
      spellings(column).some((name) => [`${name}'`, ...under.map((end) => `d${name}${end}`)].includes(bare(left))),
    );
}

/** Reads statements such as `dx/dt = a*x`, and gives the rates by their column. Any other assignment names a part of later ones. */
export function parseRates(text: string, columns: Variable[]): Parsed<Map<number, Expression>> {
  const variables = variablesOver(columns);
  const rates = new Map<number, Expression>();
  const parts: string[] = [];
  const refuse = (reason: string): Parsed<never> => ({ ok: false, reason });
  const example = `Write each rate as ${rateName(columns, 0)} = …, with ";" or a new line between them.`;
  for (const statement of text.replace(/(^|\s)#.*/g, '').split(/[;\n]/)) {
    if (!statement.trim()) continue;
    const [, left = '', right] = /^([^=]*)=(?!=)(.*)$/.exec(statement.trim()) ?? [];
    const state = stateNamed(left, columns);
    if (state < 0) {
      const name = substituteHeaders(left.trim(), variables);
      const isPart = /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) && !/^d.+_d/.test(name);
      if (!isPart || columns.some(({ identifier }) => identifier === name))
        return refuse(`"${brief(statement.trim())}" does not give the rate of a column. ${example}`);
      parts.push(statement.trim());
      continue;
    }
    if (rates.has(state)) return refuse(`It gives ${rateName(columns, state)} twice. Keep one.`);
    const parsed = parseEquation([...parts, right.trim()].join('\n'), variables);
    if (!parsed.ok) return refuse(`In ${rateName(columns, state)}: ${parsed.reason}`);
    rates.set(state, flattened(parsed.solution));
  }
  return rates.size > 0 ? { ok: true, solution: rates } : refuse(`It gives no rate. ${example}`);
}

/** A line for each rate, which `parseRates` reads back. */
export function systemText(system: System, columns: Variable[], digits?: number): string {
  return system
    .map((rate, i) => `${rateName(columns, i)} = ${toText(rate, variablesOver(columns), digits)}`)
    .join('\n');
}

/** As further inputs, constants are written by name in every notation. */
function symbolic(system: System, columns: Variable[]): { rates: System; inputs: Variable[] } {
  const names = constantsOf(joined(system)).map(({ name = '' }) => identifierOf(name) || 'c');
  return {
    rates: mapSystem(system, (_, slot) => input(columns.length + slot)),
    inputs: [...columns, ...names.map((name) => ({ name, identifier: name }))],
  };
}

/** One equation for each rate. */
export function latexLines(system: System, columns: Variable[], digits?: number): string[] {
  const { rates, inputs } = symbolic(system, columns);
  const sides = (rate: Expression, of: Variable): string[] =>
    toLatex(rate, variablesOver(inputs, of), digits).split(' = ');
  const [time] = sides(constant(0), columns.at(-1)!);
  return rates.map((rate, state) => {
    const [name, right] = sides(rate, columns[state]);
    return `\\frac{d${name.replace(/^(?=\w)/, ' ')}}{d${time.replace(/^(?=\w)/, ' ')}} = ${right}`;
  });
}

/**
 * A module that defines `equation`. After the states, it takes only those other columns that the rates use. If constants
 * are left, `groups` has their values, and a last argument names the group.
 */
export function systemPython(
  system: System,
  columns: Variable[],
  groups?: [label: string, values: number[]][],
): string {
  const { rates, inputs } = symbolic(system, columns);
  const variables = variablesOver(inputs);
  const used = inputsOf(joined(system));
  const names = inputs.map(({ identifier }) => identifier);
  let group = 'group';
  while (names.includes(group)) group += '_';
  const choice = groups && [
    `${names.slice(columns.length).join(', ')}, = {`,
    ...groups.map(([label, values]) => `    ${JSON.stringify(label)}: [${values.join(', ')}],`),
    `}[str(${group})]`,
  ];
  return pythonModule(
    variables,
    `Returns ${system.map((_, state) => rateName(columns, state)).join(', ')}.`,
    [...(choice ?? []), 'return (', ...rates.map((rate) => `    ${toArray(rate, variables)},`), ')'],
    names.filter((_, i) => i < system.length || used.includes(i)),
    groups && [group],
  );
}

/** Names the constants c1, c2 and so on, or with more letters if a column is called so. */
export function withNames(system: System, columns: Variable[]): System {
  let prefix = 'c';
  while (columns.some(({ identifier }) => new RegExp(`^${prefix}\\d+$`).test(identifier))) prefix += 'c';
  return mapSystem(system, ({ value }, slot) => ({ op: 'constant', value, name: prefix + (slot + 1) }));
}
