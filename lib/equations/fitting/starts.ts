// Global optimisation of constants by multistart and basin hopping, from random values that suit the data's scale.
import type { Random } from '../../random.js';
import { minBy } from '../../statistics.js';
import { isOperation, nodesOf, valueAt, withValues, type Expression, type Operation } from '../syntax/expression.js';
import type { Bounds } from './bounds.js';
import { EXACT_ERROR, LeastSquares, ROUGH, type Point } from './least-squares.js';
import { extremeRows, normalized, selectRows, type Rows } from '../numerics/rows.js';
import { meter } from '../numerics/tape.js';

/** Starts are compared on a sample, which is enough to tell one basin from another. */
const SCREENING_ROWS = 500;
/** The tries without a gain after which the search ends, for each squared count of nonlinear constants. */
const PATIENCE = 40;
/** Bounds that wait for equations with many constants. */
const MAX_PATIENCE = 600;
/** The share of tries that draw every constant anew. The rest change one or two of the best so far. */
const RESTART_SHARE = 0.4;
/** The share of tries that are aimed, where a caller can aim them. */
const AIMED_SHARE = 0.5;
/** A try that lowers the error by a smaller share has found the same optimum again. */
const MIN_GAIN = 1e-3;

export const logUniform = (random: Random, low: number, high: number): number => low * (high / low) ** random.next();
export const eitherSign = (random: Random): number => (random.next() < 0.5 ? -1 : 1);

/** A random sample that spans the range of every input. */
export function sampleRows(rows: Rows, count: number, random: Random): Rows {
  return rows.count <= count ? rows : normalized(selectRows(rows, sampleIndices(rows, count, random)));
}

/** Which rows such a sample has. */
export function sampleIndices(rows: Rows, count: number, random: Random): number[] {
  if (rows.count <= count) return [...rows.target.keys()];
  return [...new Set([...extremeRows(rows.inputs), ...random.indices(rows.count, count)])].slice(0, count);
}

/** The operations above a node, from the root down, each with the argument that leads to it. */
function pathTo(root: Expression, node: Expression): [Operation, number][] | undefined {
  if (root === node) return [];
  if (!isOperation(root)) return undefined;
  for (const [index, arg] of root.args.entries()) {
    const path = pathTo(arg, node);
    if (path) return [[root, index], ...path];
  }
  return undefined;
}

/**
 * A value that makes one constant matter in a random row: it balances its neighbour in a sum, or brings a function's
 * argument near 1. The numbers are a prior: each range spans the sizes at which that operation is neither flat nor wild.
 */
export function drawConstant(root: Expression, node: Expression, rows: Rows, random: Random): number {
  const index = random.int(rows.count);
  const row = rows.inputs.map((values) => values[index]);
  const factor = (low: number, high: number): number => eitherSign(random) * logUniform(random, low, high);
  let wanted = rows.target[index];
  for (const [{ op, args }, at] of pathTo(root, node)!) {
    const others = args.filter((_, i) => i !== at).map((arg) => valueAt(arg, row));
    if (op === 'mul') wanted /= others.reduce((a, b) => a * b);
    else if (op === 'add') {
      const neighbour = random.next() < 0.8 ? random.pick(others) || wanted : wanted;
      wanted = neighbour * (random.next() < 0.4 ? -1 : factor(0.03, 10));
    } else if (op === 'pow' && at === 0) wanted = Math.abs(wanted) ** (1 / others[0]) * (random.next() < 0.8 ? 1 : -1);
    else if (op === 'pow') wanted = factor(0.2, 4);
    else if (op === 'sin' || op === 'cos') wanted = logUniform(random, 0.3, Math.min(300, 1.5 * rows.count));
    else if (op === 'min' || op === 'max' || (op === 'where' && at < 2)) wanted = others[0] || wanted;
    else if (op !== 'abs' && op !== 'where') wanted = factor(0.05, 15);
  }
  meter.work += 4000;
  return Number.isFinite(wanted) && wanted !== 0 && random.next() < 0.9 ? wanted : factor(0.01, 100);
}

/** The best constants found on a sample of the rows within a budget of work, beginning with those that the expression has. */
export function searchStarts(
  expression: Expression,
  allRows: Rows,
  random: Random,
  budget: number,
  bounds?: Bounds,
): Expression {
  const end = meter.work + budget;
  const problem = new LeastSquares(expression, sampleRows(allRows, SCREENING_ROWS, random), bounds);
  const first = problem.descend(problem.tape.start, ROUGH);
  return withValues(expression, hopBasins(problem, first, random, end - meter.work).values);
}

export interface Hopping {
  /** Proposes a start from a solution, with more knowledge than a random draw has. */
  aim?(values: number[]): number[];
  /** Ends the search once so many tries in a row have led back to the best optimum. */
  confirmations?: number;
}

export function hopBasins(
  problem: LeastSquares,
  from: Point,
  random: Random,
  budget: number,
  { aim, confirmations = Infinity }: Hopping = {},
): Point {
  const end = meter.work + budget;
  const { expression, rows, bounds } = problem;
  const { start, linear, nodes } = problem.tape;
  const nonlinear = start.map((_, slot) => slot).filter((slot) => !linear.includes(slot));

  const redraw = (values: number[], slot: number): number[] => {
    const current = withValues(expression, values);
    const uses = nodesOf(current).filter((_, position) => nodes[position].slot === slot);
    const value = drawConstant(current, random.pick(uses), rows, random);
    return values.with(slot, bounds ? foldedInto(bounds[slot], value, random) : value);
  };
  const scan = (values: number[], slot: number): number[] => {
    const trials = Array.from({ length: random.pick([1, 6, 24]) }, () => problem.project(redraw(values, slot)));
    return minBy(trials, ({ error }) => error).values;
  };

  let [best, confirmed] = [from, 0];
  const patience = Math.min(PATIENCE * nonlinear.length ** 2, MAX_PATIENCE);
  for (let idle = 0; idle < patience && meter.work < end && best.error > EXACT_ERROR; idle++) {
    const afresh = best.error === Infinity || random.next() < RESTART_SHARE;
    const order = random.shuffled(nonlinear);
    const values = afresh ? [...order, ...order].reduce(redraw, start) : best.values;
    const isAimed = aim && random.next() < AIMED_SHARE;
    const begun = isAimed ? aim(values) : order.slice(0, afresh ? undefined : 1 + random.int(2)).reduce(scan, values);
    const trial = problem.descend(begun, ROUGH);
    confirmed = Math.abs(trial.error / best.error - 1) < ROUGH.tolerance ? confirmed + 1 : 0;
    if (confirmed >= confirmations) break;
    if (trial.error < best.error * (1 - MIN_GAIN)) [best, idle] = [trial, 0];
  }
  return best;
}

function foldedInto([low, high]: Bounds[number], value: number, random: Random): number {
  if (value >= low && value <= high) return value;
  if (high - low < Infinity) return low + (high - low) * random.next();
  return value < low ? 2 * low - value : 2 * high - value;
}
