// Splits a table: training rows drive the search, validation rows join them for the pick, and held-out rows are only scored.
import { InputError } from '../errors.js';
import { Random } from '../random.js';
import { variablesOf, type Variables } from './syntax/names.js';
import { hasRelativeNoise } from './pick/noise.js';
import { withoutOutliers } from './pick/outliers.js';
import {
  checkMeasurements,
  normalized,
  selectRows,
  weighRows,
  type Column,
  type Measurements,
  type Rows,
} from './numerics/rows.js';
import type { TableUnits } from './units/unit.js';
import type { EquationSettings } from './settings.js';
import { groupsOf } from './fitting/grouped.js';
import { sampleIndices, sampleRows } from './fitting/starts.js';

/** A line has two constants, and cross-validating it needs two rows more. */
const MIN_ROWS = 4;
/** Fewer rows than this say too little about an error to be worth losing from the fit. */
const MIN_SET_ASIDE = 8;
/** Small, since these rows only veto an equation that is overfitted. */
const VALIDATION_SHARE = 0.15;
/** A smaller table would leave too few validation rows to judge by, so it is cross-validated. */
const MIN_ROWS_TO_VALIDATE = 100;
/** Candidates are scored on at most this many training rows, so that a search costs the same on any table. */
export const SCORING_ROWS = 5000;
/** With groups, they are scored on at most so many of those, and about so many rows. */
const SCORING_GROUPS = { count: 24, rows: 2400 };
/** So many rows of each group are never held out, since its own constants rest on them. */
const KEPT_PER_GROUP = 6;

export interface Dataset {
  variables: Variables;
  units?: TableUnits;
  /** The constants that the user named, which keep their names in the result. */
  constantNames?: string[];
  /** The column of groups. Equations are compared on those that are `sampled`, by number. */
  groups?: { name: string; labels: string[]; sampled: number[] };
  error: 'absolute' | 'relative' | 'uncertainties';
  /** The training rows, or a fixed sample of them. Without groups, it leaves out outliers. */
  scoring: Rows;
  /** Null where the table is too small, and the pick cross-validates instead. */
  validation: Rows | null;
  /** The training and validation rows, to which the reported constants are fitted. */
  seen: Rows;
  heldOut: Rows | null;
  /** The inputs of every row, held out or not. */
  inputs: Float64Array[];
  /** Every row, held out or not, in the table's order. */
  whole: Rows;
  /** Where in `whole` those rows are. The validation rows are the first of those seen. */
  places: { seen: Uint32Array; heldOut: Uint32Array };
  lines?: number[];
}

/** Moves the first few rows of each group to the end of `order`, and gives the count of the others. */
function keepFromEachGroup(order: Uint32Array, { values, labels = [] }: Column): number {
  const counts = labels.map(() => 0);
  const [spare, kept]: number[][] = [[], []];
  for (const row of order) (counts[values[row]]++ < KEPT_PER_GROUP ? kept : spare).push(row);
  order.set([...spare, ...kept]);
  return spare.length;
}

/** Which of some shuffled rows equations are compared on: at most so many, or else the first of each sampled group, by group. */
export function comparedIn(rows: Rows, groups: Dataset['groups'], most: number, random: Random): number[] {
  if (!groups) return sampleIndices(rows, most, random);
  const each = Math.ceil(Math.min(most, SCORING_GROUPS.rows) / groups.sampled.length);
  return groupsOf(rows).flatMap(({ id, places }) => (groups.sampled.includes(id) ? places.slice(0, each) : []));
}

/** Those rows themselves. */
export function comparedRows(rows: Rows, groups: Dataset['groups'], most: number, random: Random): Rows {
  return groups ? normalized(selectRows(rows, comparedIn(rows, groups, most, random))) : sampleRows(rows, most, random);
}

export function splitTable(data: Measurements, settings: EquationSettings, seed: number): Dataset {
  const { inputs, target, uncertainties, group } = data;
  const count = target.values.length;
  if (inputs.length === 0)
    throw new InputError(`There is no column to predict "${target.name}" from. Add an input column.`);
  if (count < MIN_ROWS)
    throw new InputError(`The table has ${count} usable rows, and a search needs at least ${MIN_ROWS}.`);
  checkMeasurements(data, settings.error === 'relative');
  if (target.values.every((value) => value === target.values[0])) {
    throw new InputError(
      `"${target.name}" is the same in every row, so there is nothing to explain. Choose another target.`,
    );
  }

  const random = new Random(seed, 'split');
  const order = Uint32Array.from({ length: count }, (_, i) => i);
  for (let i = count - 1; i > 0; i--) {
    const j = random.int(i + 1);
    [order[i], order[j]] = [order[j], order[i]];
  }
  const wanted = Math.min(Math.round(settings.holdOut * count), group ? keepFromEachGroup(order, group) : count);
  const seen = order.subarray(wanted < MIN_SET_ASIDE ? 0 : wanted);
  const heldOut = order.subarray(0, count - seen.length);
  const validating = group || seen.length < MIN_ROWS_TO_VALIDATE ? 0 : Math.round(VALIDATION_SHARE * seen.length);

  const seenOf = ({ values }: Column): Float64Array => Float64Array.from(seen, (i) => values[i]);
  // A table that was stored without its lines is of a run that began before this test, and keeps its kind of error.
  const along = data.lines && inputs.length === 1 && !group ? seenOf(inputs[0]) : undefined;
  const isRelative =
    settings.error === 'relative' ||
    (settings.error === 'auto' && settings.fitting === 'full' && hasRelativeNoise(seenOf(target), along));
  const weighed = { ...weighRows(data, isRelative), ...(group && { group: group.values }) };
  const part = (indices: Uint32Array): Rows | null =>
    indices.length ? normalized(selectRows(weighed, indices)) : null;
  const groups = group && {
    name: group.name,
    labels: group.labels!,
    sampled: new Random(seed, 'groups').indices(group.labels!.length, SCORING_GROUPS.count).sort((a, b) => a - b),
  };
  const sampled = comparedRows(part(seen.subarray(validating))!, groups, SCORING_ROWS, random);
  const scoring = settings.fitting === 'full' && !group ? withoutOutliers(sampled) : sampled;
  return {
    variables: variablesOf(data),
    units: data.units,
    groups,
    error: uncertainties ? 'uncertainties' : isRelative ? 'relative' : 'absolute',
    scoring,
    validation: part(seen.subarray(0, validating)),
    seen: part(seen)!,
    heldOut: part(heldOut),
    inputs: weighed.inputs,
    whole: weighed,
    places: { seen, heldOut },
    lines: data.lines,
  };
}
