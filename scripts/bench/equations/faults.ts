// Generates tables with the faults that measured ones have, and tells whether an equation is a table's law.
import { readFormula } from '../../../lib/equations/fitting/fit.js';
import { polish, THOROUGH } from '../../../lib/equations/fitting/least-squares.js';
import { normalized, weighRows, type Measurements } from '../../../lib/equations/numerics/rows.js';
import { valuesOf } from '../../../lib/equations/numerics/tape.js';
import { constantsOf, nodesOf, withValues, type Expression } from '../../../lib/equations/syntax/expression.js';
import { nameVariables } from '../../../lib/equations/syntax/names.js';
import { Random } from '../../../lib/random.js';
import { spread } from '../../../lib/statistics.js';

export type Fault = 'smooth' | 'relative' | 'correlated' | 'strays' | 'levels' | 'narrow';

export interface FaultyTable {
  fault: Fault;
  /** Each number that is not a multiple of a half is a constant that the search must fit. */
  law: string;
  /** The first input rises evenly from row to row, and the others are drawn at random. */
  ranges: Record<string, [low: number, high: number]>;
  rows: number;
  /** As a share of the law's spread, or of its value where the fault is `relative`. */
  noise: number;
}

/** The correlation of one row's error with the next's. */
const CORRELATION = 0.85;
/** The values of an input that has few, and each one's own error as a share of the noise. */
const LEVELS = { count: 6, offset: 0.7 };
const STRAY_SHARE = 0.03;
/** A form is the law if it fits clean rows this closely. */
const SAME_LAW = 1e-12;

const variablesIn = ({ ranges }: FaultyTable): ReturnType<typeof nameVariables> =>
  nameVariables(Object.keys(ranges), 'y');

function cleanRows(table: FaultyTable, levels: number): Measurements {
  const { law, ranges, rows } = table;
  const random = new Random('inputs', law);
  const share = (input: number, row: number): number =>
    input > 0 ? random.next() : Math.floor((row * levels) / rows) / (levels - 1);
  const inputs = Object.entries(ranges).map(([name, [low, high]], input) => ({
    name,
    values: Float64Array.from({ length: rows }, (_, row) => low + (high - low) * share(input, row)),
  }));
  const columns = inputs.map(({ values }) => values);
  return { inputs, target: { name: 'y', values: valuesOf(readFormula(law, variablesIn(table)), columns, rows) } };
}

/** Each row's error, in units of the noise. */
function errorsOf({ fault, rows, law }: FaultyTable): number[] {
  const random = new Random('errors', law);
  const white = Array.from({ length: rows }, () => random.normal());
  if (fault === 'correlated') {
    let last = random.normal();
    return white.map((step) => (last = CORRELATION * last + Math.sqrt(1 - CORRELATION ** 2) * step));
  }
  if (fault === 'smooth') {
    // A drift of a dozen slow waves, over a little white noise.
    const waves = Array.from({ length: 12 }, () => [5 + 35 * random.next(), 2 * Math.PI * random.next()]);
    return white.map((step, row) =>
      waves.reduce((sum, [rate, phase]) => sum + 0.4 * Math.sin((rate * row) / rows + phase), 0.05 * step),
    );
  }
  if (fault === 'levels') {
    const offsets = Array.from({ length: LEVELS.count }, () => LEVELS.offset * random.normal());
    return white.map((step, row) => step + offsets[Math.floor((row * LEVELS.count) / rows)]);
  }
  if (fault === 'strays') {
    for (const row of random.indices(rows, Math.ceil(STRAY_SHARE * rows)))
      white[row] = Math.sign(white[row]) * 12 * 10 ** random.next();
  }
  return white;
}

export function measuredRows(table: FaultyTable): Measurements {
  const { fault, noise, rows } = table;
  const { inputs, target } = cleanRows(table, fault === 'levels' ? LEVELS.count : rows);
  const errors = errorsOf(table);
  const usual = spread([...target.values]);
  const values = target.values.map((y, row) => y + noise * errors[row] * (fault === 'relative' ? y : usual));
  return { inputs, target: { ...target, values } };
}

/** Whether an equation has no more constants than the law, and fits clean rows exactly once they are fitted again. */
export function isLaw(table: FaultyTable, equation: { form: string; constants: Record<string, number> }): boolean {
  const variables = variablesIn(table);
  if (!Object.keys(table.ranges).some((name) => new RegExp(`\\b${name}\\b`).test(equation.form))) return false;
  const form = readFormula(equation.form, variables);
  const start = constantsOf(form).map(({ name }) => equation.constants[name!]);
  const isFitted = (node: Expression): boolean => node.op === 'literal' && !Number.isInteger(2 * node.value);
  if (start.length > nodesOf(readFormula(table.law, variables)).filter(isFitted).length) return false;
  const rows = normalized(weighRows(cleanRows(table, table.rows), false));
  return polish(withValues(form, start), rows, THOROUGH).error < SAME_LAW;
}
