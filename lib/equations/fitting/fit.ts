// Fits the constants of one equation that the user wrote.
import { InputError } from '../../errors.js';
import { Random } from '../../random.js';
import {
  constantsOf,
  literal,
  mapConstants,
  mapLeaves,
  usesInput,
  withValues,
  type Expression,
} from '../syntax/expression.js';
import {
  EXACT_ERROR,
  LeastSquares,
  measure,
  polish,
  THOROUGH,
  type StoppingRule,
  type Fitted,
} from './least-squares.js';
import { variablesOf, type Variables } from '../syntax/names.js';
import { toLatex, toPythonModule, toText } from '../syntax/notation.js';
import { parseEquation } from '../syntax/parser.js';
import { finishByQr } from './qr.js';
import {
  checkMeasurements,
  errorsOf,
  normalized,
  placeOf,
  selectRows,
  weighRows,
  type Errors,
  type Measurements,
  type Rows,
} from '../numerics/rows.js';
import { BLOCK } from '../numerics/simd/loops.js';
import { simplify } from '../syntax/simplification.js';
import { sampleRows, searchStarts } from './starts.js';
import { valuesOf } from '../numerics/tape.js';

/** The budget for trying starts: about two seconds, in the units of `meter`. */
const SEARCH_WORK = 2e9;
/** A sample of this size puts the constants so near their optimum that a few steps on all rows finish the fit. */
const APPROACH_ROWS = 20_000;
/** Those last steps, each of which passes over the whole table. */
const AFTER_APPROACH: StoppingRule = { iterations: 8, tolerance: 1e-7 };
/** A sample of this size is enough to get from a given start to where Gauss-Newton converges. */
const SCOUTING_ROWS = 500;
/** The way from the start may be long, but the sample's own optimum need not be found closely. */
const SCOUTING: StoppingRule = { iterations: 100, tolerance: 1e-3 };
/** Gauss-Newton ends when less than this share of the error is left to gain, far below any standard error. */
const CONVERGENCE = 1e-11;
/** How many times a sample's mean error that of all the rows may be by chance. */
const SAMPLING_MARGIN = 1.3;
/** The optimum nearest to the user's start is kept while its error is within this factor of the best one found. */
const START_PREFERENCE = 1.05;
/** The significant digits to try for a written constant, fewest first. */
const DIGITS = [6, 8, 10, 12, 14];
/** These hold any float64 exactly. */
const ALL_DIGITS = 17;
/** Rounding may raise the error by this factor and this amount, neither of which shows in a report. */
const ROUNDING_LOSS = { factor: 1.001, amount: 1e-10 };

export interface FitOptions {
  /** Starting values for some or all of the constants. */
  start?: Record<string, number>;
  /** Minimises the relative error. Uncertainties, if given, come first. */
  relative?: boolean;
}

export interface Written {
  /** Rounded to six digits, or to as many more as it takes to keep the error. So is `latex`. */
  expression: string;
  latex: string;
  /** A module that defines `equation`, with its constants in full. */
  python: string;
}

export interface FitResult extends Errors, Written {
  rows: number;
  constants: Record<string, number>;
  /** Null for a constant that the data does not determine. */
  standardErrors: Record<string, number | null>;
  /** The plain residual sum of squares, whatever the weights. */
  rss: number;
}

/** Reads a formula that a user typed. */
export function readFormula(text: string, variables: Variables): Expression {
  const parsed = parseEquation(text, variables);
  const columns = `The columns are: ${variables.inputs.map(({ identifier }) => identifier).join(', ')}.`;
  const quoted = `The equation "${text.slice(0, 200)}"`;
  if (!parsed.ok) throw new InputError(`${quoted} cannot be used. ${parsed.reason} ${columns}`);
  if (!usesInput(parsed.solution)) throw new InputError(`${quoted} uses no column. ${columns}`);
  return parsed.solution;
}

/** The equation in each notation. None of its constants may have a name. */
export function writeOut(expression: Expression, variables: Variables, allRows: Rows): Written {
  const rows = sampleRows(allRows, BLOCK, new Random('digits'));
  const errorWith = (digits: number): number =>
    measure(
      mapLeaves(expression, (leaf) => (leaf.op === 'input' ? leaf : literal(Number(leaf.value.toPrecision(digits))))),
      rows,
    ).error;
  const { factor, amount } = ROUNDING_LOSS;
  const digits = DIGITS.find((count) => errorWith(count) < factor * errorWith(ALL_DIGITS) + amount) ?? ALL_DIGITS;
  return {
    expression: toText(expression, variables, digits),
    latex: toLatex(expression, variables, digits),
    python: toPythonModule(expression, variables),
  };
}

/** Converges on a sample first, so that a long table is passed over only a few times. */
export function finish(expression: Expression, rows: Rows, stopping: StoppingRule = THOROUGH): Fitted {
  if (rows.count <= APPROACH_ROWS) return polish(expression, rows, stopping);
  const near = polish(expression, sampleRows(rows, APPROACH_ROWS, new Random('approach')), stopping);
  return polish(near.expression, rows, AFTER_APPROACH);
}

/**
 * One descent from the expression's constants. On a long table the way down is found on a sample, unless the other rows
 * then show that the sample missed something.
 */
export function fitFromStart(expression: Expression, rows: Rows): Fitted {
  if (rows.count <= 4 * SCOUTING_ROWS) return finish(expression, rows);
  const random = new Random('scouting');
  const stretch = rows.count / SCOUTING_ROWS;
  // One row from each stretch, which covers a sorted table evenly.
  const indices = Array.from({ length: SCOUTING_ROWS }, (_, i) => Math.floor((i + random.next()) * stretch));
  const scout = new LeastSquares(expression, selectRows(rows, indices));
  const near = scout.descend(scout.tape.start, SCOUTING);
  const problem = new LeastSquares(expression, rows);
  const point = problem.converge(near.values, SAMPLING_MARGIN * stretch * near.error, CONVERGENCE);
  return point ? problem.fitted(point) : finish(expression, rows);
}

export function fitEquation(
  data: Measurements,
  equation: string,
  { start = {}, relative = false }: FitOptions = {},
): FitResult {
  const variables = variablesOf(data);
  const parsed = readFormula(equation, variables);
  checkMeasurements(data, relative);
  const rows = normalized(weighRows(data, relative));
  const names = constantsOf(parsed).map(({ name }) => name!);
  const given = new Map(Object.entries(start));
  for (const [name, value] of given) {
    if (!names.includes(name)) {
      throw new InputError(
        `A start is given for "${name}", but the equation's constants are: ${names.join(', ') || 'none'}.`,
      );
    }
    if (!Number.isFinite(value)) throw new InputError(`The start for "${name}" must be a finite number.`);
  }
  if (rows.count < Math.max(names.length, 1)) {
    throw new InputError(
      `${rows.count} rows cannot determine ${names.length} constants. Add rows, or use fewer constants.`,
    );
  }

  const begun = withValues(
    parsed,
    names.map((name) => given.get(name) ?? 1),
  );
  let best = finish(searchStarts(begun, rows, new Random('fit'), SEARCH_WORK), rows);
  if (given.size > 0 || best.error === Infinity) {
    const local = fitFromStart(begun, rows);
    if (local.error <= START_PREFERENCE * best.error + EXACT_ERROR) best = local;
  }
  if (best.error === Infinity) {
    const row = valuesOf(best.expression, rows.inputs, rows.count).findIndex((value) => !Number.isFinite(value));
    const place = row < 0 ? 'overflows' : `is undefined in ${placeOf(data, row)}`;
    throw new InputError(
      `The equation ${place} for every start tried. Look for a division by zero, or a root or logarithm of a negative number, or give starting values.`,
    );
  }

  let standardErrors = new LeastSquares(best.expression, rows).standardErrors();
  if (standardErrors.includes(null)) ({ standardErrors, ...best } = finishByQr(best, rows));

  const byName = <T>(values: T[]): Record<string, T> =>
    Object.fromEntries(names.map((name, slot) => [name, values[slot]]));
  const filled = simplify(mapConstants(best.expression, ({ value }) => literal(value)));
  const errors = errorsOf(valuesOf(best.expression, rows.inputs, rows.count), rows.target);
  return {
    rows: rows.count,
    constants: byName(constantsOf(best.expression).map(({ value }) => value)),
    standardErrors: byName(standardErrors),
    rss: errors.mse * rows.count,
    ...errors,
    ...writeOut(filled, variables, rows),
  };
}
