import { InputError } from '../../errors.js';
import type { TableUnits } from '../units/unit.js';

/** A target whose variance is below this share of its mean square varies only by rounding. */
const NEGLIGIBLE_SPREAD = 1e-28;

export interface Column {
  /** The header, as the user wrote it. */
  name: string;
  /** For dates and times: their unit and origin. */
  countedIn?: string;
  /** For a column of groups: their names. Each value is an index of these. */
  labels?: string[];
  values: Float64Array;
}

/** Columns of equal length, with no gaps. */
export interface Measurements {
  inputs: Column[];
  target: Column;
  /** The standard deviation of each row's target. */
  uncertainties?: Float64Array;
  /** For trajectories, those of each state. */
  stateUncertainties?: Column[];
  group?: Column;
  units?: TableUnits;
  /** The line of the file that each row starts on, for messages. */
  lines?: number[];
}

/** Rows to fit. The error of a fit is the sum of (weight × residual)². */
export interface Rows {
  count: number;
  inputs: Float64Array[];
  target: Float64Array;
  weights: Float64Array;
  /** The variance of a weighted residual, where given uncertainties fix it. */
  variance?: number;
  /** The number of each row's group, where a search has groups. */
  group?: Float64Array;
}

export interface Errors {
  mse: number;
  /** The mean squared error over the target's variance; over its mean square, or else 1, where it does not vary. */
  nmse: number;
}

export const placeOf = ({ lines }: Measurements, row: number): string =>
  lines ? `line ${lines[row]}` : `row ${row + 1}`;

export function checkMeasurements(data: Measurements, relative: boolean): void {
  const { inputs, target, uncertainties } = data;
  const { name, values } = target;
  for (const column of [...inputs, target]) {
    const row = column.values.findIndex((value) => !Number.isFinite(value));
    if (row >= 0)
      throw new InputError(`Row ${row + 1} of "${column.name}" is not a finite number. Correct it or remove the row.`);
  }
  const unusable = uncertainties?.findIndex((value) => !(value > 0 && value < Infinity)) ?? -1;
  if (unusable >= 0) {
    throw new InputError(
      `The uncertainty of row ${unusable + 1} is ${uncertainties![unusable]}. Each must be above zero.`,
    );
  }
  if (relative && !uncertainties && values.includes(0)) {
    throw new InputError(
      `"${name}" is 0 in ${placeOf(data, values.indexOf(0))}, where a relative error has no meaning. Use the absolute error.`,
    );
  }
}

export function weighRows({ inputs, target: { values }, uncertainties }: Measurements, relative: boolean): Rows {
  const count = values.length;
  const spread = uncertainties ?? (relative ? values : undefined);
  const weights = spread?.map((value) => 1 / Math.abs(value)) ?? new Float64Array(count).fill(1);
  return {
    count,
    inputs: inputs.map((column) => column.values),
    target: values,
    weights,
    variance: uncertainties && 1,
  };
}

/** Scales the weights so that the best constant has an error of 1, whatever the target's units. */
export function normalized(rows: Rows): Rows {
  const { target, weights } = rows;
  const mean = weightedMean(target, weights);
  const spread = target.reduce((sum, y, i) => sum + (weights[i] * (y - mean)) ** 2, 0);
  const size = target.reduce((sum, y, i) => sum + (weights[i] * y) ** 2, 0);
  const scale = Math.sqrt(spread > NEGLIGIBLE_SPREAD * size ? spread : size) || 1;
  return {
    ...rows,
    weights: weights.map((weight) => weight / scale),
    variance: rows.variance && rows.variance / scale ** 2,
  };
}

/** The constant that fits `values` best under these weights. */
export function weightedMean(values: Float64Array, weights: Float64Array): number {
  let sum = 0;
  let total = 0;
  for (let i = 0; i < values.length; i++) {
    sum += weights[i] * weights[i] * values[i];
    total += weights[i] * weights[i];
  }
  return sum / total;
}

export function selectRows(rows: Rows, indices: ArrayLike<number>): Rows {
  const select = (values: Float64Array): Float64Array => {
    const selected = new Float64Array(indices.length);
    for (let i = 0; i < indices.length; i++) selected[i] = values[indices[i]];
    return selected;
  };
  return {
    count: indices.length,
    inputs: rows.inputs.map(select),
    target: select(rows.target),
    weights: select(rows.weights),
    variance: rows.variance,
    ...(rows.group && { group: select(rows.group) }),
  };
}

/** One after another. Their weights must be on one scale. */
export function joinRows(all: Rows[]): Rows {
  if (all.length === 1) return all[0];
  const join = (pick: (rows: Rows) => Float64Array): Float64Array =>
    Float64Array.from(all.flatMap((rows) => [...pick(rows)]));
  const target = join((rows) => rows.target);
  const inputs = all[0].inputs.map((_, index) => join((rows) => rows.inputs[index]));
  return { count: target.length, inputs, target, weights: join((rows) => rows.weights), variance: all[0].variance };
}

export function rangeOf(values: Float64Array): [number, number] {
  let low = Infinity;
  let high = -Infinity;
  for (let i = 0; i < values.length; i++) {
    if (values[i] < low) low = values[i];
    if (values[i] > high) high = values[i];
    if (Number.isNaN(values[i])) return [NaN, NaN];
  }
  return [low, high];
}

/** The rows that hold each input's least and greatest value. A sample that has them spans the same range. */
export function extremeRows(inputs: Float64Array[]): number[] {
  return [...new Set(inputs.flatMap((values) => rangeOf(values).map((end) => values.indexOf(end))))];
}

export function errorsOf(predicted: Float64Array, target: Float64Array): Errors {
  const meanOf = (term: (y: number, i: number) => number): number =>
    target.reduce((sum, y, i) => sum + term(y, i), 0) / target.length;
  const mean = meanOf((y) => y);
  const mse = meanOf((y, i) => (y - predicted[i]) ** 2);
  const varies = target.some((y) => y !== target[0]);
  return { mse, nmse: mse / (varies ? meanOf((y) => (y - mean) ** 2) : mean ** 2 || 1) };
}
