// Fits a user's system to a table. Its equations choose the columns, so a gap in another one costs no row.
import { approach, settle } from '../../equations/dynamics/fit.js';
import { report, type Findings } from '../../equations/dynamics/result.js';
import { rowsIn, sampleOf, seriesOf } from '../../equations/dynamics/series.js';
import { joined, mapSystem, parseRates, valuesIn, type System } from '../../equations/dynamics/system.js';
import { constantsOf, input, inputsOf, mapLeaves } from '../../equations/syntax/expression.js';
import type { Variable } from '../../equations/syntax/names.js';
import { InputError } from '../../errors.js';
import { listed } from '../../tables/names.js';
import { readSheet } from '../../tables/sheet.js';
import { chooseColumns, chosen, found, type Table } from '../../tables/table.js';
import { constantOptions, refuseMiscased } from '../fit/fit.js';
import type { FitSettings } from '../fit/settings.js';
import { splitOf, type Fitting } from './plan.js';
import { checkTimes, columnsOf, rowsOf, strayNotes } from './table.js';

export interface SystemFitPlan extends Fitting {
  findings: Findings;
}

export type FittedTable = Omit<SystemFitPlan, 'table'> & { table: Table };

/** The table with its states first, and the system over its columns. */
async function readSystem(file: string, settings: FitSettings): Promise<{ table: Table; system: System }> {
  const { equation, dynamics, by } = settings;
  const expected = [dynamics, by].filter((name) => name !== undefined);
  const sheet = await readSheet(file, settings, { expected, hints: equation.match(/\p{L}[\p{L}\p{N}_]*/gu) ?? [] });
  const time = chosen(sheet, dynamics!, '--dynamics');
  const group = by === undefined ? undefined : found(sheet, by, '--by');
  const inputs = sheet.columns
    .filter((raw) => raw.isNumeric && raw !== time && raw !== group)
    .map(({ name }) => ({ name }));
  if (inputs.length === 0) throw new InputError(`${file} has no numeric column but the time. Add one for each state.`);
  const columns: Variable[] = columnsOf({ inputs, target: { name: time.name } });
  const parsed = parseRates(equation, columns);
  if (!parsed.ok) {
    const names = columns.map(({ identifier }) => identifier).join(', ');
    throw new InputError(`The equations cannot be used. ${parsed.reason} The columns are: ${names}.`);
  }
  const states = [...parsed.solution.keys()].sort((a, b) => a - b);
  const rates = states.map((state) => parsed.solution.get(state)!);
  const order = [...new Set([...states, ...inputsOf(joined(rates))])].filter((index) => index < inputs.length);
  refuseMiscased(joined(rates), columns);
  const table = chooseColumns(sheet, {
    target: time.name,
    targetFlag: '--dynamics',
    by,
    inputs: order.map((index) => inputs[index].name),
  });
  const placeOf = (index: number): number => (order.includes(index) ? order.indexOf(index) : order.length);
  return {
    table,
    system: rates.map((rate) => mapLeaves(rate, (leaf) => (leaf.op === 'input' ? input(placeOf(leaf.index)) : leaf))),
  };
}

export async function fitTrajectories(file: string, settings: FitSettings): Promise<FittedTable> {
  const { table, system } = await readSystem(file, settings);
  checkTimes(table);
  const start = new Map(Object.entries(constantOptions(settings).start ?? {}));
  const names = constantsOf(joined(system)).map(({ name }) => name!);
  const unknown = [...start.keys()].find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new InputError(`--start names "${unknown}", but the system's constants are: ${names.join(', ') || 'none'}.`);

  const fitting = { states: system.length, kept: rowsOf(table).map(({ length }) => length) };
  const split = splitOf(table, fitting);
  const left = (rowsIn(split.data.spans) - split.kept.length) * system.length;
  if (left < valuesIn(system).length)
    throw new InputError(
      `${left} measurements after the starts cannot determine ${names.length} constants. Add rows, or use fewer constants.`,
    );
  const series = seriesOf(split.data);
  const begun = mapSystem(system, (node) => ({ ...node, value: start.get(node.name!) ?? 1 }));
  const near = approach(begun, sampleOf(series));
  const fit = near && settle(near, series);
  if (!fit) {
    throw new InputError(
      'The system cannot be integrated along the data from any start tried: it blows up, is undefined or is too stiff. ' +
        'Look at its divisions, roots and logarithms, or give starting values with --start.',
    );
  }
  const drivers = table.inputs.slice(system.length).map(({ name }) => name);
  const notes = [
    ...table.notes,
    ...strayNotes(table, series, [...table.lines.keys()]),
    ...(drivers.length > 0
      ? [
          `No rate is given for ${listed(drivers)}, so the smoothed measurements stand in, and the standard errors leave out their noise.`,
        ]
      : []),
  ];
  const findings = { front: [report(fit, fit.system, split)], pick: 0, relationFound: true };
  return { ...fitting, table, notes, findings };
}
