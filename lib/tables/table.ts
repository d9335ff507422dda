// A user's table as a target and its inputs, and further tables read to match it.
// On one x86-64 core, a million rows of five numbers take 2.4 s and 360 MB with commas, and 4.2 s if aligned by spaces.
import type { TableUnits } from '../equations/units/unit.js';
import { InputError } from '../errors.js';
import type { Column, RawColumn } from './column.js';
import { groupsIn, withoutEmptyGroups } from './groups.js';
import { brief, folded, listed, tidy } from './names.js';
import type { TableSettings } from './settings.js';
import { readSheet, type Sheet, type SheetOptions } from './sheet.js';
import { uncertaintiesAmong } from './uncertainty.js';

export interface Table {
  file: string;
  inputs: Column[];
  target: Column;
  uncertainty?: Column;
  /** For trajectories, one for each state. */
  stateUncertainties?: Column[];
  /** From `--by`. It has `labels`, each of which has a row. */
  group?: Column;
  /** Set by a caller that needs them, from `readUnits`. */
  units?: TableUnits;
  /** The names of all the file's columns, used or not. */
  names: string[];
  /** The line of the file that each row starts on. */
  lines: number[];
  /** The number of rows left out for a gap. */
  dropped: number;
  /** What was chosen, skipped or assumed, in sentences for the user. */
  notes: string[];
}

/** The columns that a further table must have. A `Table` is one. */
export interface Shape {
  inputs: Omit<Column, 'values'>[];
  target: Omit<Column, 'values'>;
  /** The first table's other columns, which are not needed and must not be taken for these. */
  unused?: string[];
  group?: Omit<Column, 'values'>;
}

/** Every row in its place, with NaN in its gaps. */
export type Rows = Pick<Table, 'file' | 'inputs' | 'group' | 'lines' | 'notes'> & { target?: Column };

/** A column with less than one number in so many rows holds figures worked out beside the table, such as its mean. */
const ROWS_PER_ASIDE = { named: 10, unnamed: 2 };

const BY_STATE = 'Name one column for all states, or one for each, as in x=x_sd,v=v_sd.';

const COUNTER_NAME = /^(|#|id|idx|index|row(id|no|number)?|no\.?|nr\.?|obs|unnamed:\d+|.+_id)$/;

export interface Choice extends TableSettings {
  /** The user's choice of an error to minimise, which uncertainties typed beside the target do not override. */
  error?: string;
  /** The flag that named the target, if that is not --target. */
  targetFlag?: string;
  by?: string;
  /** For trajectories, how many of the first inputs are states. Uncertainties are then theirs, and not the target's. */
  states?: number;
}

const split = (text: string): string[] => text.split(/,(?![^([]*[)\]])/).map((name) => name.trim());

/** The columns of uncertainties that are asked for. Trajectories may have one for each state, as in x=x_sd,v=v_sd. */
export function uncertaintyNames({ uncertainty, states }: Choice): { owner?: string; name: string }[] {
  if (uncertainty === undefined) return [];
  if (states === undefined || !uncertainty.includes('=')) return [{ name: uncertainty }];
  return split(uncertainty).map((pair) => {
    const [owner, name, ...rest] = pair.split('=').map((side) => side.trim());
    if (owner && name && rest.length === 0) return { owner, name };
    throw new InputError(`--uncertainty cannot hold "${brief(pair)}". ${BY_STATE}`);
  });
}

/** `--inputs a,b` names two columns, unless one is called that. */
export async function readData(file: string, settings: Choice): Promise<Table> {
  const { target, inputs } = settings;
  const uncertainties = uncertaintyNames(settings).map(({ name }) => name);
  const expected = [target, ...uncertainties, settings.by, ...(inputs?.flatMap(split) ?? [])].filter(
    (name) => name !== undefined,
  );
  const sheet = await readSheet(file, settings, { expected });
  const names = inputs?.flatMap((text) => (sheet.columns.some(({ name }) => name === text) ? text : split(text)));
  return chooseColumns(sheet, { ...settings, inputs: names });
}

/** For a caller that must see the names in `readSheet`'s result before it can choose. */
export function chooseColumns(sheet: Sheet, settings: Choice): Table {
  const { file } = sheet;
  const notes = [...sheet.notes];
  const settled = new Map<RawColumn, Column>();
  const columnOf = (raw: RawColumn): Column =>
    settled.get(raw) ?? settled.set(raw, raw.settle(sheet.convention, notes)).get(raw)!;
  const valuesOf = (raw: RawColumn): Float64Array => columnOf(raw).values;
  const isIndex = (raw: RawColumn): boolean => COUNTER_NAME.test(folded(raw.heading)) && countsUp(valuesOf(raw));

  const isAside = ({ numbers, unsaved, heading }: RawColumn): boolean =>
    (numbers + unsaved) * (heading ? ROWS_PER_ASIDE.named : ROWS_PER_ASIDE.unnamed) < sheet.lines.length;

  const given = settings.inputs?.map((name) => chosen(sheet, name, '--inputs'));
  const asked = uncertaintyNames(settings).map(({ owner, name }) => ({
    owner: owner === undefined ? undefined : chosen(sheet, owner, '--uncertainty'),
    raw: chosen(sheet, name, '--uncertainty'),
  }));
  const errorBars = [...new Set(asked.map(({ raw }) => raw))];
  const by = settings.by === undefined ? undefined : found(sheet, settings.by, '--by');
  const candidates = sheet.columns.filter((raw) => raw !== by);
  const uncertainties = uncertaintiesAmong(
    candidates.filter((raw) => raw.isNumeric),
    given,
  );
  const free = candidates.filter(
    (raw) =>
      (raw.isNumeric || raw.unsaved > 0) &&
      !errorBars.includes(raw) &&
      !given?.includes(raw) &&
      !uncertainties.has(raw),
  );
  const target =
    settings.target === undefined
      ? (free.findLast((raw) => !raw.isTime && !isAside(raw) && varies(valuesOf(raw)) && !isIndex(raw)) ??
        free.findLast((raw) => !raw.isTime))
      : chosen(sheet, settings.target, settings.targetFlag ?? '--target');
  if (!target) {
    throw new InputError(
      `${file} has no numeric column left to be the target, other than times and uncertainties. ${columnsOf(sheet)} Choose one with --target.`,
    );
  }
  if (settings.target === undefined) {
    const which = uncertainties.size > 0 ? ' that is not an uncertainty' : '';
    notes.push(`The target is "${target.name}", the last numeric column${which}. Choose another with --target.`);
  }
  const roles = [target, ...(given ?? []), ...errorBars];
  const twice = by === target ? by : roles.find((raw, index) => roles.indexOf(raw) !== index);
  if (twice) throw new InputError(`The column "${twice.name}" is chosen twice. Give each column one role.`);

  const leaveOut = (why: string, among: RawColumn[], test: (raw: RawColumn) => boolean, advice = ''): RawColumn[] => {
    const out = new Set(among.filter(test));
    if (out.size > 0) notes.push(`Left out as ${why}: ${listed([...out].map(({ name }) => name))}.${advice}`);
    return among.filter((raw) => !out.has(raw));
  };
  const rest = leaveOut(
    'uncertainties',
    candidates.filter((raw) => !roles.includes(raw)),
    (raw) => uncertainties.has(raw),
    asked.length > 0
      ? ''
      : settings.states
        ? ' To weigh the states by them, name them with --uncertainty, as in x=x_sd,v=v_sd.'
        : " To weigh the rows by the target's, name it with --uncertainty.",
  );
  let inputs = given ?? rest;
  if (given) {
    const unused = leaveOut('formulas with no saved values', rest, (raw) => raw.unsaved > 0);
    leaveOut('not asked for', unused, () => true);
  } else {
    inputs = leaveOut('text', inputs, (raw) => !raw.isNumeric && raw.words > raw.unsaved);
    inputs = leaveOut(
      'empty or mostly empty',
      inputs,
      (raw) => 2 * (raw.numbers + raw.unsaved) < target.numbers || (!raw.heading && isAside(raw)),
    );
    inputs = leaveOut('constant', inputs, (raw) => raw.isOneTime || !varies(valuesOf(raw)));
    if (!inputs.every(isIndex)) inputs = leaveOut('a row counter', inputs, isIndex);
  }

  const used = [...inputs, target, ...errorBars];
  const columns = used.map(columnOf);
  const measured = settings.states ? inputs.slice(0, settings.states) : [target];
  const bars = asked.length > 0 ? errorBarsOf(measured, asked) : [];
  const mayWeigh = asked.length === 0 && settings.error !== 'relative' && measured.every((raw) => raw.errors);
  const typed = mayWeigh ? typedUncertainties(sheet, measured, valuesOf, notes) : [];
  for (const { name } of used.filter((raw) => raw.errors && !(mayWeigh && measured.includes(raw))))
    notes.push(`The uncertainties typed in "${name}" are not used.`);
  const whole = withoutGaps(sheet, [...columns, ...(by ? [groupsIn(by, notes)] : []), ...typed], notes);
  const final = (raw: RawColumn): Column => whole.columns[used.indexOf(raw)];
  if (whole.lines.length < 2) throw new InputError(`${file} has only one complete row. An equation needs several.`);
  if (!varies(final(target).values)) {
    throw new InputError(
      `The target "${target.name}" of ${file} has one value throughout. Choose another with ${settings.targetFlag ?? '--target'}.`,
    );
  }
  if (!given) {
    inputs = leaveOut('constant in the complete rows', inputs, (raw) => !varies(final(raw).values));
    if (inputs.length === 0) {
      throw new InputError(
        `${file} has no numeric column that varies, apart from "${target.name}". ${columnsOf(sheet)}`,
      );
    }
    for (const { name } of inputs.filter((raw) => !raw.isTime && countsUp(valuesOf(raw)))) {
      notes.push(`"${name}" goes up by one in each row. If it only counts rows, leave it out with --inputs.`);
    }
  }
  for (const raw of errorBars) checkPositive(file, final(raw), whole.lines);
  const errors = [...bars.map(final), ...whole.columns.slice(whole.columns.length - typed.length)];

  const { lines, dropped } = whole;
  return {
    file,
    inputs: inputs.map(final),
    target: final(target),
    uncertainty: settings.states ? undefined : errors[0],
    ...(settings.states &&
      errors.length > 0 && { stateUncertainties: errors.filter((_, at) => inputs.includes(measured[at])) }),
    group: by && withoutEmptyGroups(whole.columns[used.length], notes),
    names: namesOf(sheet),
    lines,
    dropped,
    notes,
  };
}

/** For each measured column, the one that --uncertainty gives it. */
function errorBarsOf(measured: RawColumn[], asked: { owner?: RawColumn; raw: RawColumn }[]): RawColumn[] {
  const idle = asked.find(({ owner }) => owner && !measured.includes(owner))?.owner;
  if (idle) throw new InputError(`--uncertainty names "${idle.name}", which is not a state. Leave it out.`);
  return measured.map((state) => {
    const own = asked.filter(({ owner = state }) => owner === state);
    if (own.length === 1) return own[0].raw;
    throw new InputError(`--uncertainty gives "${state.name}" ${own.length || 'no'} columns. ${BY_STATE}`);
  });
}

/** Those of 3.5 ± 0.1. They weigh the rows only if every value has one, so that no row is lost for the lack of it. */
function typedUncertainties(
  sheet: Sheet,
  measured: RawColumn[],
  valuesOf: (raw: RawColumn) => Float64Array,
  notes: string[],
): Column[] {
  const all = measured.flatMap((raw) => raw.settleErrors(valuesOf(raw), sheet.convention, notes) ?? []);
  if (all.length < measured.length) return [];
  const typed = `The uncertainties typed in ${listed(measured.map(({ name }) => `"${name}"`))}`;
  for (const [index, { values }] of all.entries()) {
    const row = values.findIndex((error, at) => !(error > 0) && !Number.isNaN(valuesOf(measured[index])[at]));
    if (row < 0) continue;
    notes.push(`${typed} are not used, since line ${sheet.lines[row]} has none above 0.`);
    return [];
  }
  const first = all[0].values.find((error) => error > 0)!;
  notes.push(`${typed}, such as ± ${Number(first.toPrecision(6))}, weigh the rows.`);
  return all;
}

export const namesOf = ({ columns }: Sheet): string[] => columns.map(({ name }) => name);

/** A test file: the columns of `shape` by name and in its order, without the rows that have gaps. */
export async function readTestTable(file: string, shape: Shape, options: SheetOptions = {}): Promise<Table> {
  const { sheet, inputs, target, group, notes } = await readMatching(file, shape, options);
  if (!target) throw lacks(sheet, shape.target.name);
  const { columns, lines, dropped } = withoutGaps(sheet, [...inputs, target, ...(group ? [group] : [])], notes);
  const [known, grouping] = columns.splice(inputs.length);
  return { file, inputs: columns, target: known, group: grouping, names: namesOf(sheet), lines, dropped, notes };
}

/** Rows to predict: none is dropped, and the target is optional. */
export async function readRows(file: string, shape: Shape, options: SheetOptions = {}): Promise<Rows> {
  const { sheet, ...rows } = await readMatching(file, shape, options);
  return { file, lines: sheet.lines, ...rows };
}

async function readMatching(
  file: string,
  shape: Shape,
  options: SheetOptions,
): Promise<Omit<Rows, 'file' | 'lines'> & { sheet: Sheet }> {
  const wanted = [...shape.inputs, shape.target];
  const names = wanted.map(({ name }) => name);
  const sheet = await readSheet(file, { ...options, by: shape.group?.name }, { expected: names });
  const notes = [...sheet.notes];
  const taken = [...names, ...(shape.unused ?? [])];
  const columns = wanted.map(({ name, unit, scale }, index) => {
    // T must not stand in for t where the first table has both.
    const raw = named(
      sheet.columns.filter((other) => other.name === name || !taken.includes(other.name)),
      name,
      [folded],
    );
    if (index === shape.inputs.length && !raw?.isNumeric) return undefined;
    if (!raw) throw lacks(sheet, name);
    if (unit && raw.unit && unit !== raw.unit) {
      throw new InputError(
        `"${name}" is in ${raw.unit} in ${file}, but was in ${unit} in the first table. Convert it.`,
      );
    }
    if (numeric(sheet, raw).isTime !== Boolean(scale)) {
      const [here, there] = scale ? ['plain numbers', 'dates or times'] : ['dates or times', 'plain numbers'];
      throw new InputError(`"${name}" holds ${here} in ${file}, but held ${there} in the first table. Write it alike.`);
    }
    return { ...raw.settle(sheet.convention, notes, scale), name };
  });
  const by = shape.group && named(sheet.columns, shape.group.name, [folded]);
  if (shape.group && !by) {
    throw new InputError(`${file} has no column "${shape.group.name}" to name each row's group. ${columnsOf(sheet)}`);
  }
  // Groups keep their numbers from the first table, and new ones follow them.
  const group = by && groupsIn(by, notes, shape.group!.labels);
  return { sheet, inputs: columns.slice(0, -1) as Column[], target: columns.at(-1), group, notes };
}

/** The exact name, or else the only one that agrees under the first loosening that gives any. */
function named(columns: RawColumn[], name: string, loosenings: ((name: string) => string)[]): RawColumn | undefined {
  for (const loosen of [tidy, ...loosenings]) {
    const found = columns.filter((raw) => loosen(raw.name) === loosen(name));
    if (found.length > 0) return found.length === 1 ? found[0] : undefined;
  }
}

/** The numeric column that a flag names. */
export function chosen(sheet: Sheet, name: string, flag: string): RawColumn {
  return numeric(sheet, found(sheet, name, flag));
}

/** The column that a flag names, whatever it holds. */
export function found(sheet: Sheet, name: string, flag: string): RawColumn {
  const withoutUnit = (text: string): string =>
    tidy(text)
      .normalize('NFKC')
      .replace(/(?<=.) ?[([].*[)\]]$/, '');
  // A unit that the user typed must match: mass (g) is not mass (kg).
  const loosenings =
    withoutUnit(name) === tidy(name) ? [withoutUnit, folded, (text: string) => folded(withoutUnit(text))] : [folded];
  const raw = named(sheet.columns, name, loosenings);
  if (!raw) throw new InputError(`${sheet.file} has no column "${name}". ${columnsOf(sheet)} Choose one with ${flag}.`);
  return raw;
}

function numeric({ file }: Sheet, raw: RawColumn): RawColumn {
  raw.checkSaved();
  if (raw.isNumeric) return raw;
  const content = raw.firstWord
    ? `holds text, such as "${brief(raw.firstWord.cell)}" in line ${raw.firstWord.line}`
    : 'is empty';
  throw new InputError(`The column "${raw.name}" of ${file} ${content}. It needs numbers.`);
}

function lacks(sheet: Sheet, name: string): InputError {
  const state = sheet.hasHeader ? columnsOf(sheet) : 'It has no header row.';
  return new InputError(
    `${sheet.file} has no numbers under "${name}". ${state} Name its columns as in the first table.`,
  );
}

function columnsOf({ columns }: Sheet): string {
  const names = columns.map(({ name, isNumeric, firstWord }) =>
    isNumeric || !firstWord ? name : `${name} (text: "${brief(firstWord.cell)}")`,
  );
  return `Its columns are: ${listed(names)}.`;
}

function withoutGaps(
  { file, lines }: Sheet,
  columns: Column[],
  notes: string[],
): { columns: Column[]; lines: number[]; dropped: number } {
  const complete = lines.map((_, row) => columns.every(({ values }) => !Number.isNaN(values[row])));
  const kept = lines.filter((_, row) => complete[row]);
  const dropped = lines.length - kept.length;
  if (dropped === 0) return { columns, lines, dropped };

  const gaps = listed(columns.filter(({ values }) => values.includes(NaN)).map(({ name }) => name));
  if (kept.length === 0)
    throw new InputError(`Every row of ${file} has a gap in one of: ${gaps}. Fill them, or choose other columns.`);
  notes.push(
    `Dropped ${dropped} of ${lines.length} rows for gaps in: ${gaps}. The first is line ${lines[complete.indexOf(false)]}.`,
  );
  const shorter = columns.map((column) => ({ ...column, values: column.values.filter((_, row) => complete[row]) }));
  return { columns: shorter, lines: kept, dropped };
}

function checkPositive(file: string, { name, values }: Column, lines: number[]): void {
  const row = values.findIndex((value) => value <= 0);
  if (row < 0) return;
  throw new InputError(
    `${file}, line ${lines[row]}: the uncertainty "${name}" is ${values[row]}. It must be above 0; empty it to drop the row.`,
  );
}

function varies(values: Float64Array): boolean {
  const first = values.find((value) => !Number.isNaN(value));
  return values.some((value) => value !== first && !Number.isNaN(value));
}

function countsUp(values: Float64Array): boolean {
  return values.length > 2 && Number.isInteger(values[0]) && values.every((value, row) => value === values[0] + row);
}
