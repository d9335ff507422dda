// Finds the unit of each column: in --units, in a row of units, or in its header.
import { InputError } from '../../errors.js';
import { sum } from '../../statistics.js';
import type { Column } from '../../tables/column.js';
import { brief, listed, withoutUnit } from '../../tables/names.js';
import type { Table } from '../../tables/table.js';
import { nameVariables } from '../syntax/names.js';
import type { Factor } from './library.js';
import { unitText, type TableUnits, type Unit } from './unit.js';

export type GivenUnits = string | Record<string, string>;

/** No real unit is longer, and a header's remark may be. */
const MAX_CHARACTERS = 80;

const quoted = (names: string[]): string => listed(names.map((name) => `"${name}"`));

function pairsOf(given: GivenUnits): [string, string][] {
  if (typeof given !== 'string') return Object.entries(given);
  return given
    .split(/[,;](?![^([]*[)\]])/)
    .filter((pair) => pair.trim())
    .map((pair) => {
      const [name, unit, ...rest] = pair.split('=').map((side) => side.trim());
      if (name && unit && rest.length === 0) return [name, unit];
      throw new InputError(`--units cannot hold "${brief(pair)}". Write it as t=s,v=m/s, with 1 for a pure number.`);
    });
}

function byHeader(given: GivenUnits, { file, names }: Pick<Table, 'file' | 'names'>): Map<string, string> {
  const { inputs } = nameVariables(names, 'the_target');
  const units = new Map<string, string>();
  for (const [typed, unit] of pairsOf(given)) {
    const column =
      inputs.find(({ name }) => name === typed) ??
      inputs.find(({ name, identifier }) => [identifier, withoutUnit(name)].includes(typed));
    if (!column)
      throw new InputError(`--units names "${brief(typed)}", but the columns of ${file} are: ${listed(names)}.`);
    if (units.has(column.name)) throw new InputError(`--units names "${column.name}" twice. Give it one unit.`);
    units.set(column.name, unit);
  }
  return units;
}

/** As in "Time (s)", "Time [s]" and "Time / s". A number in brackets tells two columns of one name apart. */
function writtenUnit({ name, unit, scale }: Omit<Column, 'values'>): string | undefined {
  const [, ...forms] =
    /\S\s*(?:\[([^[\]]+)\]|\(((?:[^()]|\([^()]*\))+)\)|（([^（）]+)）|\s\/\s(\S+))$/.exec(name) ?? [];
  return scale?.unit ?? unit ?? forms.find((text) => text && !/^\d+$/.test(text));
}

/** Undefined if no column has a unit, and then the library is not loaded. */
export async function readUnits(
  table: Pick<Table, 'file' | 'names'> &
    Record<'inputs', Omit<Column, 'values'>[]> & { target: Omit<Column, 'values'> },
  given: GivenUnits = {},
  notes: string[] = [],
): Promise<TableUnits | undefined> {
  const typed = byHeader(given, table);
  const columns = [...table.inputs, table.target];
  const idle = [...typed.keys()].filter((name) => !columns.some((column) => column.name === name));
  if (idle.length > 0) notes.push(`--units is not needed for ${quoted(idle)}, which the equation does not use.`);
  const texts = columns.map((column) => typed.get(column.name) ?? writtenUnit(column));
  if (!texts.some(Boolean)) return undefined;

  const { readUnit } = await import('./library.js');
  const products = columns.map(({ name }, at): Factor[] | undefined => {
    const text = texts[at];
    if (text === undefined) return undefined;
    const factors = text.length > MAX_CHARACTERS ? undefined : readUnit(text);
    if (typed.has(name) && !factors) {
      throw new InputError(
        `--units gives "${name}" the unit "${brief(text)}", which cannot be read. Write it as in kg*m^2/s, with no number in front.`,
      );
    }
    // Brackets in a header may hold a remark, such as "raw".
    if (typed.has(name) || factors?.length === 0 || factors?.some(({ isKnown }) => isKnown)) return factors;
    notes.push(`"${brief(text)}" is not taken for the unit of "${name}". If it is one, give it with --units.`);
    return undefined;
  });
  if (!products.some(Boolean)) return undefined;

  const factors = [...new Map(products.flatMap((product = []) => product.map((one) => [one.name, one]))).values()];
  const symbols = factors.map(({ name, dimensions, scale }) => ({ name, dimensions, scale }));
  const units = products.map(
    (product): Unit | null =>
      (product && symbols.map(({ name }) => sum(product.map((one) => (one.name === name ? one.power : 0))))) ?? null,
  );
  const known = units.flatMap((unit, at) =>
    unit ? [`${withoutUnit(columns[at].name)} in ${unitText(unit, symbols)}`] : [],
  );
  const lacking = columns.filter((_, at) => !units[at]).map(({ name }) => name);
  const unheard = factors.filter(({ isKnown }) => !isKnown).map(({ name }) => name);
  notes.push(
    `Units: ${listed(known)}.` +
      (unheard.length > 0 ? ` Counted as a dimension of its own: ${quoted(unheard)}.` : '') +
      (lacking.length > 0 ? ` No unit is known for ${quoted(lacking)}; --units can give one.` : ''),
  );
  return { symbols, inputs: units.slice(0, -1), target: units.at(-1)! };
}
