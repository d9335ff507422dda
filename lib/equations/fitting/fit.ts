// Reads a user's formula, descends to an optimum on a table of any length, and writes the result.
import { InputError } from '../../errors.js';
import { Random } from '../../random.js';
import { literal, mapLeaves, usesInput, type Expression } from '../syntax/expression.js';
import { LeastSquares, measure, polish, THOROUGH, type StoppingRule, type Fitted } from './least-squares.js';
import type { Variables } from '../syntax/names.js';
import { toLatex, toPythonModule, toText } from '../syntax/notation.js';
import { parseEquation } from '../syntax/parser.js';
import { selectRows, type Rows } from '../numerics/rows.js';
import { BLOCK } from '../numerics/simd/loops.js';
import { sampleRows } from './starts.js';

/** A sample of this size puts the constants so near their optimum that a few steps on all rows finish the fit. */
export const APPROACH_ROWS = 20_000;
/** Those last steps, each of which passes over the whole table. */
export const AFTER_APPROACH: StoppingRule = { iterations: 8, tolerance: 1e-7 };
/** A sample of this size is enough to get from a given start to where Gauss-Newton converges. */
const SCOUTING_ROWS = 500;
/** The way from the start may be long, but the sample's own optimum need not be found closely. */
const SCOUTING: StoppingRule = { iterations: 100, tolerance: 1e-3 };
/** Gauss-Newton ends when less than this share of the error is left to gain, far below any standard error. */
const CONVERGENCE = 1e-11;
/** How many times a sample's mean error that of all the rows may be by chance. */
const SAMPLING_MARGIN = 1.3;
/** The significant digits to try for a written constant, fewest first. */
const DIGITS = [6, 8, 10, 12, 14];
/** These hold any float64 exactly. */
const ALL_DIGITS = 17;
/** Rounding may raise the error by this factor and this amount, neither of which shows in a report. */
const ROUNDING_LOSS = { factor: 1.001, amount: 1e-10 };

export interface Written {
  /** Rounded to six digits, or to as many more as it takes to keep the error. So is `latex`. */
  expression: string;
  latex: string;
  /** A module that defines `equation`, with its constants in full. */
  python: string;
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
