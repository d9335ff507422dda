// Chooses the front and the one equation to recommend, from the training and validation rows.
import { Random } from '../../random.js';
import { mean, minBy } from '../../statistics.js';
import { CLEARLY_LOWER, Cost, roundingError } from './cost.js';
import { comparedIn, type Dataset } from '../dataset.js';
import { complexityOf, usesInput, type Expression } from '../syntax/expression.js';
import { groupsOf, memberOf, predictionsOf, refit } from '../fitting/grouped.js';
import { measure, type Fitted } from '../fitting/least-squares.js';
import { odditiesOf } from './oddities.js';
import type { Levels } from './levels.js';
import { Evidence, interpolates, numbersIn, residualsOf, type Dependence } from './evidence.js';
import { bestSupported } from './support.js';
import { normalized, selectRows, type Rows } from '../numerics/rows.js';
import { instabilities } from './stability.js';
import { sampleRows } from '../fitting/starts.js';

/** Candidates are compared on a sample of this size, so that the pick costs the same on any table. */
const JUDGING_ROWS = 6000;
/** For cross-validation, on a table too small to spare validation rows. Ten is the usual number. */
const FOLDS = 10;
/** How an equation behaves where there are no rows is much the same in all groups, so only so many are looked at. */
const GROUPS_PROBED = 3;
/** Each candidate starts near its optimum. */
const REFIT = { iterations: 25, tolerance: 1e-6 };
/** A candidate is out when its validation error exceeds the least by this many standard errors of their difference. */
const MAX_EXCESS = 2.5;
/** One wild prediction inflates the standard error as much as the mean, so this ratio of errors puts a candidate out too. */
const MAX_LOSS_RATIO = 5;
/** The loss of a row where an equation is undefined. It is finite so that its square is too. */
const UNDEFINED_LOSS = 1e100;
/** The shares of the noise's variance that are tried for the part that does not grow with the target. */
const ADDITIVE_SHARES = [0.3, 0.1, 0.03, 0.01, 0.001];
/** A likelihood-ratio test of that model against constant noise, which chance passes about once in 600 times. */
const MIN_DEVIANCE_DROP = 10;

type Reweighing = (rows: Rows) => Rows;

const unchanged: Reweighing = (rows) => rows;
const meanOf = (values: Float64Array): number => values.reduce((a, b) => a + b) / values.length;

/** Each row's squared weighted residual. */
function lossesOf(expression: Expression, rows: Rows): Float64Array {
  return residualsOf(expression, rows).map((residual) => (residual ** 2 < Infinity ? residual ** 2 : UNDEFINED_LOSS));
}

/** Gives each row's loss under a fit to the folds that it is not in. */
function crossValidator(rows: Rows): (expression: Expression) => Float64Array {
  const all = [...rows.target.keys()];
  const folds = all.slice(0, FOLDS).map((fold) =>
    [false, true].map((isOut) =>
      selectRows(
        rows,
        all.filter((row) => (row % FOLDS === fold) === isOut),
      ),
    ),
  );
  return (expression) => {
    const losses = folds.map(([fitted, out]) => lossesOf(refit(expression, fitted, REFIT).expression, out));
    return Float64Array.from(all, (row) => losses[row % FOLDS][Math.floor(row / FOLDS)]);
  };
}

/** The mean over the first few groups. */
function instabilitiesIn(fits: Fitted[], all: Rows): number[] {
  if (!all.group) return instabilities(fits, all);
  const each = groupsOf(all)
    .slice(0, GROUPS_PROBED)
    .map(({ id, rows }) =>
      instabilities(
        fits.map(({ expression }) => measure(memberOf(expression, id), rows)),
        rows,
      ),
    );
  return fits.map((_, at) => mean(each.map((costs) => costs[at])));
}

/**
 * Where noise grows with the target, a term that follows the noise of a few large rows looks like a real gain.
 * So the variance is modelled as a + b × prediction², by maximum likelihood, and rows are weighed by it.
 */
function noiseModel(expression: Expression, rows: Rows): Reweighing {
  const squaresOf = (equation: Expression, some: Rows): Float64Array =>
    predictionsOf(equation, some).map((value) => value ** 2);
  const squares = squaresOf(expression, rows);
  const size = meanOf(squares);
  const losses = lossesOf(expression, rows);
  const deviance = (share: number): number => {
    const variances = squares.map((square) => share + ((1 - share) * square) / size);
    return Math.log(meanOf(losses.map((loss, i) => loss / variances[i]))) + meanOf(variances.map(Math.log));
  };
  const share = minBy(ADDITIVE_SHARES, deviance);
  if (!(deviance(share) < deviance(1) - MIN_DEVIANCE_DROP / rows.count)) return unchanged;
  let whole: Expression | undefined;
  const reweigh: Reweighing = (other) => {
    // The groups that were not compared need constants first.
    const hasMore = other.group && groupsOf(other).length > groupsOf(rows).length;
    const equation = hasMore ? (whole ??= refit(expression, other, REFIT).expression) : expression;
    const weights = squaresOf(equation, other).map(
      (square, i) => other.weights[i] / Math.sqrt(share + (1 - share) * (square < Infinity ? square / size : 1)),
    );
    return normalized({ ...other, weights });
  };
  // If the weights cost much of the plain error, the residuals are a misfit and not noise.
  const refitted = refit(expression, reweigh(rows), REFIT).expression;
  return excessOf(lossesOf(refitted, rows), losses) > MAX_EXCESS ? unchanged : reweigh;
}

/** By how many standard errors the losses exceed a rival's on the same rows. */
function excessOf(losses: Float64Array, rival: Float64Array): number {
  const differences = losses.map((loss, i) => loss - rival[i]);
  const excess = meanOf(differences);
  return excess / Math.sqrt(meanOf(differences.map((difference) => (difference - excess) ** 2)) / (losses.length - 1));
}

function isClearlyWorse(losses: Float64Array, rival: Float64Array): boolean {
  return excessOf(losses, rival) > MAX_EXCESS || meanOf(losses) > MAX_LOSS_RATIO * meanOf(rival);
}

/** The Pareto front of error against complexity, simplest first. */
export function paretoFront<Entry extends Fitted>(entries: Entry[], floor: number): Entry[] {
  const sorted = entries.toSorted(
    (a, b) => complexityOf(a.expression) - complexityOf(b.expression) || a.error - b.error,
  );
  const front: Entry[] = [];
  for (const entry of sorted)
    if (entry.error + floor < CLEARLY_LOWER * (front.at(-1)?.error ?? Infinity)) front.push(entry);
  return front;
}

export interface Choice {
  index: number;
  /** Weighs rows by the noise that the candidates leave, for the final fit. */
  reweigh: Reweighing;
}

/** The rows that candidates are compared on, and where each is in the table. */
function judgingRows({ seen, places, groups }: Dataset): { rows: Rows; places: number[] } {
  const indices = comparedIn(seen, groups, JUDGING_ROWS, new Random('judging'));
  return { rows: normalized(selectRows(seen, indices)), places: indices.map((row) => places.seen[row]) };
}

/** How far an equation's residuals are from independent, if that halves their worth or more. */
export function dependenceOf(expression: Expression, dataset: Dataset): Dependence | null {
  const { rows, places } = judgingRows(dataset);
  const residuals = residualsOf(expression, rows);
  if (residuals.reduce((sum, residual) => sum + residual ** 2, 0) < roundingError(rows)) return null;
  const evidence = new Evidence(rows, places);
  const dependence = evidence.of(residuals);
  if (dependence.independentRows > evidence.distinct / 2) return null;
  const { groups } = dataset;
  const unsampled = groups ? groups.labels.length / groups.sampled.length : 1;
  return { ...dependence, independentRows: unsampled * dependence.independentRows };
}

/** Chooses among candidates whose constants have been fitted to the training rows alone. */
export function choose(candidates: Expression[], dataset: Dataset, levels: Levels, mayReweigh: boolean): Choice {
  const { validation } = dataset;
  const { rows: plain, places } = judgingRows(dataset);
  const cost = new Cost(plain.count, roundingError(plain));
  const judge = (rows: Rows): Fitted[] =>
    candidates.map((candidate) => refit(candidate, rows, REFIT)).map((fit) => (rows.group ? fit : levels.judge(fit)));

  let fits = judge(plain);
  // Two numbers, as in a straight line, are always allowed.
  const fitsAnything = candidates.map((one) => numbersIn(one) > 2 && interpolates(one, plain));
  const leader = minBy(fits, (fit) => (fitsAnything[fits.indexOf(fit)] ? Infinity : cost.of(fit)));
  if (leader.error < cost.floor && !interpolates(leader.expression, plain))
    return { index: fits.indexOf(leader), reweigh: unchanged };
  const reweigh = mayReweigh ? noiseModel(leader.expression, plain) : unchanged;
  const rows = reweigh(plain);
  if (rows !== plain) fits = judge(rows);

  const unseen = validation && reweigh(sampleRows(validation, JUDGING_ROWS, new Random('judging')));
  const losses = unseen
    ? candidates.map((candidate) => lossesOf(candidate, unseen))
    : fits.map(({ expression }) => expression).map(crossValidator(rows));
  // Validation can only speak for a simpler equation: among so many, a larger one may win on its few rows by chance.
  const isOverfitted = (index: number): boolean =>
    fits.some(
      (rival, other) =>
        complexityOf(rival.expression) < complexityOf(fits[index].expression) &&
        isClearlyWorse(losses[index], losses[other]),
    );
  const contenders = instabilitiesIn(fits, rows).map((extra, index) => ({
    ...fits[index],
    oddities: odditiesOf(fits[index].expression, rows.inputs.length, dataset.units),
    penalty: fitsAnything[index] || isOverfitted(index) ? Infinity : usesInput(fits[index].expression) ? extra : 0,
  }));
  return { index: bestSupported(contenders, rows, places), reweigh };
}
