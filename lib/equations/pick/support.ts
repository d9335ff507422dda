// Weighs equations by the evidence that a table holds, which is less than its count of rows where these are not independent.
import { minBy } from '../../statistics.js';
import { constantsIn } from '../fitting/grouped.js';
import type { Fitted } from '../fitting/least-squares.js';
import type { Rows } from '../numerics/rows.js';
import { complexityOf, usesInput } from '../syntax/expression.js';
import { Cost, LAWLIKE_COMPLEXITY, roundingError } from './cost.js';
import { Evidence, replicatesOf, residualsOf, type Dependence, type Replicates } from './evidence.js';

/** What supposing that each level of the inputs has an error of its own costs, as a gain in χ². */
const LEVEL_ERROR_COST = 6;
/** The front has a knee where an equation leaves so many times less error than every simpler one. */
const KNEE = { plain: 4, sharp: 30 };
/**
 * What a knee leaves may be an error of the method, such as drift or differencing, if it is below these shares of the
 * variance. Below `likely` it more often is than not, and below `fine` few methods are free of such an error.
 */
const METHOD_ERROR = { possible: 0.05, likely: 1e-3, fine: 1e-4 };
/** An error of the method wanders. One that bends only once or twice is more likely a missing term, so it counts for this many rows. */
const MIN_WANDERING_ROWS = 12;
/** An equation up to this many times the size of another is its rival. A longer one is that equation with corrections. */
const RIVAL_SIZE = 1.6;

/** `penalty` is in the units of `Cost`, and infinite for an equation that is out. */
export interface Contender extends Fitted {
  penalty: number;
  /** It pays for so many constants more than it has. */
  oddities: number;
}

interface Weighed extends Contender {
  index: number;
  size: number;
  cost: number;
  dependence: Dependence;
}

/** The index of the simplest equation that the rows support. `places` says where each row is in the table. */
export function bestSupported(contenders: Contender[], rows: Rows, places: ArrayLike<number>): number {
  const evidence = new Evidence(rows, places);
  const cost = new Cost(evidence.distinct, roundingError(rows));
  const replicates = replicatesOf(rows);
  const weighed = contenders.flatMap((fit, index): Weighed[] => {
    if (!(fit.penalty < Infinity && fit.error < Infinity)) return [];
    const dependence = replicates ? evidence.independence : evidence.of(residualsOf(fit.expression, rows));
    // An equation earns nothing for the part of a residual that the one before it foretells.
    const error = fit.error * (1 - dependence.correlation ** 2);
    const correlationCost = dependence.correlation > 0 ? Math.log(cost.rows) / cost.rows : 0;
    const size = complexityOf(fit.expression);
    const penalty = fit.penalty + fit.oddities * cost.ofConstant(error);
    return [{ ...fit, index, size, dependence, penalty, cost: cost.of({ ...fit, error }) + correlationCost + penalty }];
  });
  // A curve can be bent to each group's own wandering, so there it must pay for its symbols in every group.
  if (minBy(weighed, (one) => one.cost).dependence.correlation > 0)
    for (const one of weighed) one.cost += cost.ofFurtherSymbols(one.expression);
  const leader = minBy(weighed, (one) => one.cost);
  if (!usesInput(leader.expression)) return leader.index;
  if (!replicates) return withoutCorrections(leader, weighed, cost, evidence).index;
  const related = weighed.filter(({ expression }) => usesInput(expression));
  return minBy(related, (one) => costByLevels(one, replicates, cost) + one.penalty).index;
}

/** Repeats tell the noise, but only the distinct inputs tell the shape, and each of those may be off by its own error. */
function costByLevels(fit: Fitted, { levels, pureError }: Replicates, cost: Cost): number {
  const noise = Math.max(pureError, cost.floor);
  const chiSquare = (Math.max(0, fit.error - pureError) * Math.max(1, cost.rows - levels)) / noise;
  const spare = Math.max(1, levels - constantsIn(fit.expression));
  const withLevelErrors = spare * (1 + Math.log(Math.max(1, chiSquare / spare))) + LEVEL_ERROR_COST;
  return cost.of({ ...fit, error: noise }) + Math.min(chiSquare, withLevelErrors) / cost.rows;
}

/**
 * A long equation can follow any smooth error, and then leaves residuals that look independent. So from a knee that
 * leaves a small, smooth error, each step towards the leader is judged by the evidence in that error.
 */
function withoutCorrections(leader: Weighed, all: Weighed[], cost: Cost, evidence: Evidence): Weighed {
  const isKnee = ({ size, error }: Weighed, ratio: number): boolean =>
    all.every((other) => other.size >= size || other.error > ratio * error);
  const isSmooth = ({ dependence }: Weighed): boolean => dependence.correlation > 0;
  // Drift follows the order of measuring. Along one of several inputs that were set at will, only the slight error of a
  // short law is the method's. A longer equation is an approximation itself.
  const mayBeMethod = (one: Weighed): boolean =>
    isSmooth(one) &&
    (evidence.isSwept(one.dependence.along) ||
      (one.size <= LAWLIKE_COMPLEXITY && isKnee(one, KNEE.sharp) && one.error < METHOD_ERROR.likely));
  const displaces = (next: Weighed, held: Weighed): boolean => {
    const [isSharp, isNoise] = [isKnee(next, KNEE.sharp), !isSmooth(next)];
    const isRival = next.size <= RIVAL_SIZE * held.size;
    if (isKnee(held, KNEE.sharp) && held.error < METHOD_ERROR.likely) {
      if (!(isRival ? isSharp || isNoise : isSharp && isNoise && held.error > METHOD_ERROR.fine)) return false;
    }
    const rows = Math.max(MIN_WANDERING_ROWS, held.dependence.independentRows);
    const price = cost.priceOf(next.expression, rows) - cost.priceOf(held.expression, rows);
    return (isNoise && (isRival || isKnee(next, KNEE.plain))) || Math.log(held.error / next.error) > price;
  };
  const steps = all
    .filter((one) => one.size <= leader.size && all.every((other) => other.size > one.size || other.cost >= one.cost))
    .sort((a, b) => a.size - b.size);
  let held: Weighed | undefined;
  for (const next of steps) {
    const takesOver = held ? displaces(next, held) : isKnee(next, KNEE.plain) && next.error < METHOD_ERROR.possible;
    if (takesOver) held = mayBeMethod(next) ? next : undefined;
  }
  return held ?? leader;
}
