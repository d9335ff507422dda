// Fits a user's system to a table. Its equations choose the columns, so a gap in another one costs no row.
import { approach, settle, withoutStrays } from '../../equations/dynamics/fit.js';
import { report } from '../../equations/dynamics/result.js';
import { ownersOf, rowsIn, sampleOf, seriesOf } from '../../equations/dynamics/series.js';
import { joined, parseRates, withConstants, type System } from '../../equations/dynamics/system.js';
import { modelOf } from '../../equations/fitting/model.js';
import { input, inputsOf, mapLeaves } from '../../equations/syntax/expression.js';
import type { Variable } from '../../equations/syntax/names.js';
import { readUnits } from '../../equations/units/columns.js';
import { InputError } from '../../errors.js';
import { Run } from '../../store/run.js';
import type { Store } from '../../store/store.js';
import { listed } from '../../tables/names.js';
import { readSheet } from '../../tables/sheet.js';
import { chooseColumns, chosen, found, uncertaintyNames, type Table } from '../../tables/table.js';
import { storeTable } from '../discover/snapshot.js';
import { constantOptions, refuseMiscased } from '../fit/fit.js';
import type { FitSettings } from '../fit/settings.js';
import { splitOf, type FittedTable } from './plan.js';
import { savedFitOf, systemFitOf, type SavedSystemFit, type SystemFit } from './status.js';
import { checkTimes, columnsOf, rowsOf, strayLines, strayNotes } from './table.js';

/** The table with its states first, and the system over its columns. */
async function readSystem(file: string, settings: FitSettings): Promise<{ table: Table; system: System }> {
  const { equation, dynamics, by, uncertainty } = settings;
  const errorBars = uncertaintyNames({ uncertainty, states: Infinity }).map(({ name }) => name);
  const expected = [dynamics, by, ...errorBars].filter((name) => name !== undefined);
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
    uncertainty,
    states: states.length,
    inputs: order.map((index) => inputs[index].name),
  });
  table.units = await readUnits(table, settings.units, table.notes);
  const placeOf = (index: number): number => (order.includes(index) ? order.indexOf(index) : order.length);
  return {
    table,
    system: rates.map((rate) => mapLeaves(rate, (leaf) => (leaf.op === 'input' ? input(placeOf(leaf.index)) : leaf))),
  };
}

export async function fitTrajectories(file: string, settings: FitSettings): Promise<FittedTable & { fit: SystemFit }> {
  const { table, system } = await readSystem(file, settings);
  checkTimes(table);
  const { start, bounds, shared } = modelOf(joined(system), constantOptions(settings));
  const fitting = { states: system.length, kept: rowsOf(table).map(({ length }) => length) };
  const split = splitOf(table, fitting);
  const { data, kept } = split;
  // Trajectories share every constant, unless --shared names only some.
  const own = shared.length > 0 && kept.length > 1 ? start.length - shared.length : 0;
  const rules = { bounds, ...(own > 0 && { shared, groups: ownersOf(data) }) };
  const [left, constants] = [
    (rowsIn(data.spans) - kept.length) * system.length,
    start.length + own * (kept.length - 1),
  ];
  if (left < constants)
    throw new InputError(
      `${left} measurements after the starts cannot determine ${constants} constants. Add rows, or use fewer constants.`,
    );
  const series = seriesOf(data);
  const begun = withConstants(
    system,
    start.map((value) => value ?? 1),
  );
  const near = approach(begun, sampleOf(series), bounds);
  const plain = near && settle(near, series, rules);
  const fit = plain && settings.loss === 'robust' ? withoutStrays(plain, data, rules) : plain;
  if (!fit) {
    throw new InputError(
      'The system cannot be integrated along the data from any start tried: it blows up, is undefined or is too stiff. ' +
        'Look at its divisions, roots and logarithms, or give starting values with --start.',
    );
  }
  const drivers = table.inputs.slice(system.length).map(({ name }) => name);
  const strays = strayLines(table, fit.series, [...table.lines.keys()]);
  const notes = [
    ...table.notes,
    ...strayNotes(table, strays),
    ...(drivers.length > 0
      ? [
          `No rate is given for ${listed(drivers)}, so the smoothed measurements stand in, and the standard errors leave out their noise.`,
        ]
      : []),
  ];
  const findings = { front: [report(fit, fit.system, split, [], rules)], pick: 0, relationFound: true };
  const fitted = { ...fitting, table, notes, findings, strays: [...new Set(strays.flat())].sort((a, b) => a - b) };
  return { ...fitted, fit: systemFitOf(fitted) };
}

export async function saveSystemFit(
  store: Store,
  { table, states, kept, notes, findings, strays }: FittedTable,
  settings: FitSettings,
): Promise<SavedSystemFit> {
  const plan = { table: await storeTable(store, table), states, kept, notes, findings, strays, settings };
  return savedFitOf(
    await Run.create(store, { name: settings.name, stem: 'fit' }, { kind: 'dynamics-fit', generations: 0, plan }),
  );
}
