// The search for the best constants of one set of rows.
import { Random } from '../../../random.js';
import { minBy } from '../../../statistics.js';
import { extremeRows, normalized, selectRows, type Rows } from '../../numerics/rows.js';
import { meter } from '../../numerics/tape.js';
import { AFTER_APPROACH, APPROACH_ROWS } from '../fit.js';
import { EXACT_ERROR, LeastSquares, ROUGH, THOROUGH, type Point } from '../least-squares.js';
import type { Model } from '../model.js';
import { hopBasins } from '../starts.js';
import type { Anatomy } from './anatomy.js';
import { relocation, residualsOf, settleBreaks } from './features.js';
import { mostNatural, withoutAliases } from './natural.js';
import { tuneWaves } from './waves.js';

/** The budget for trying starts: about two seconds, in the units of `meter`. */
const SEARCH_WORK = 2e9;
/** Starts are compared on so many rows. Of a longer table's, this share are those that the fit so far misses most. */
const SEARCH_ROWS = 600;
const WORST_SHARE = 0.3;
/** A residual that is this many standard deviations past the largest that noise gives is a feature that was missed. */
const UNEXPLAINED = 1;
/** Searching goes on for a few rounds, while each lowers the error by this share. */
const ROUNDS = { most: 4, gain: 1e-3 };
/** The search ends early when so many tries in a row lead back to the best optimum, which is then likely the only one. */
const CONFIRMATIONS = 16;
/** The optimum nearest to the user's start is kept while its error is within this factor of the best one found. */
const START_PREFERENCE = 1.05;

const lowest = (points: Point[]): Point => minBy(points, ({ error }) => error);

export class Search {
  private readonly rows: Rows;
  private readonly problem: LeastSquares;
  private readonly random = new Random('fit');

  constructor(
    private readonly anatomy: Anatomy,
    private readonly model: Model,
    rows: Rows,
  ) {
    this.rows = normalized(rows);
    this.problem = this.problemOn(this.rows);
  }

  /** The best that descents reach from these starts, with no search. */
  near(starts: number[][]): number[] {
    return this.tidied(this.finished(lowest(starts.map((start) => this.problem.descend(start, ROUGH))).values));
  }

  /** The best of all. `known` are solutions to begin with. */
  best(known: number[][] = []): number[] {
    const { model, rows } = this;
    const begun = model.start.map((value) => value ?? 1);
    let best = this.finished(this.explore(this.sample(SEARCH_ROWS), [begun, ...known]));
    for (let round = 1; round < ROUNDS.most && rows.count > SEARCH_ROWS; round++) {
      const missed = this.missedRows(best);
      if (missed.length === 0) break;
      const before = best.error;
      best = lowest([best, this.finished(this.explore(this.sample(SEARCH_ROWS, missed), [best.values]), missed)]);
      if (!(best.error < before * (1 - ROUNDS.gain))) break;
    }
    if (model.start.some((value) => value !== undefined) || best.error === Infinity) {
      const local = this.finished(begun);
      if (local.error <= START_PREFERENCE * best.error + EXACT_ERROR) best = local;
    }
    return this.tidied(best);
  }

  private problemOn(rows: Rows): LeastSquares {
    return new LeastSquares(this.model.expression, rows, this.model.bounds);
  }

  private sample(count: number, including: number[] = []): Rows {
    const { rows, random } = this;
    if (rows.count <= count) return rows;
    const indices = new Set([...including, ...extremeRows(rows.inputs), ...random.indices(rows.count, count)]);
    return normalized(selectRows(rows, [...indices].slice(0, count)));
  }

  private explore(rows: Rows, starts: number[][]): number[] {
    const { anatomy, random } = this;
    const problem = this.problemOn(rows);
    const aim = anatomy.locations.length > 0 ? relocation(anatomy, problem, rows, random) : undefined;
    const aimed = (from: Point): Point =>
      settleBreaks(anatomy, problem, rows, tuneWaves(anatomy, problem, rows, this.rows, from));
    let best = aimed(lowest(starts.map((start) => problem.descend(start, ROUGH))));
    const end = meter.work + SEARCH_WORK;
    for (let round = 0; round < ROUNDS.most; round++) {
      const hopped = hopBasins(problem, best, random, end - meter.work, { aim, confirmations: CONFIRMATIONS });
      best = aimed(hopped);
      if (!(best.error < hopped.error * (1 - ROUNDS.gain))) break;
    }
    return best.values;
  }

  private finished(start: number[], including: number[] = []): Point {
    const { rows, problem } = this;
    if (rows.count <= APPROACH_ROWS) return problem.descend(start, THOROUGH);
    return problem.descend(
      this.problemOn(this.sample(APPROACH_ROWS, including)).descend(start, THOROUGH).values,
      AFTER_APPROACH,
    );
  }

  /** The rows with the largest residuals, if those are too large for noise. */
  private missedRows({ values, error }: Point): number[] {
    if (!(error > EXACT_ERROR && error < Infinity)) return [];
    const sizes = residualsOf(this.anatomy, values, this.rows).map(Math.abs);
    const sorted = sizes.toSorted();
    const { length } = sizes;
    if (sorted[length - 1] < (Math.sqrt(2 * Math.log(length)) + UNEXPLAINED) * Math.sqrt(error / length)) return [];
    return [...sizes.keys()].filter((row) => sizes[row] > sorted[length - 1 - WORST_SHARE * SEARCH_ROWS]);
  }

  private tidied(point: Point): number[] {
    if (point.error === Infinity) return point.values;
    const { anatomy, model, problem, rows } = this;
    const { values } = withoutAliases(anatomy, model, problem, rows, settleBreaks(anatomy, problem, rows, point));
    return mostNatural(anatomy, model, rows, values);
  }
}
